#include "actors/daemon/job_planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "actors/cluster/cluster.hpp"
#include "storage/filter/filter.hpp"

namespace rowmill::actors {
namespace {

constexpr uint32_t max_workers = 64;
constexpr size_t least_memory_bytes = size_t{1} << 20;
constexpr size_t table_splits_per_lane = 32;

void require(bool condition, const std::string& rule) {
  if (!condition) throw Error(ErrorCode::invalid, rule);
}

bool is_table(const wire::Location& location) { return location.format == "table"; }

void check_request(const wire::RunJob& request) {
  require(!request.inputs.empty(), "a job needs an input");
  require(request.workers >= 1 && request.workers <= max_workers,
          fmt::format("a job has 1 to {} workers", max_workers));
  require(request.reducers <= engine::max_reducers,
          fmt::format("a job has at most {} reducers", engine::max_reducers));
  require(request.memory_bytes == 0 || request.memory_bytes >= least_memory_bytes,
          "--memory must be at least 1M; write a unit, as in 256M");
  require(request.mode <= wire::OutputMode::replace, "unknown output mode");
  require(!request.scan.reversed, "a job cannot scan in reverse");
  require(std::ranges::any_of(request.inputs, is_table) || request.scan == wire::RunJob().scan,
          "scan options need a table as input");
  require(!std::ranges::all_of(request.inputs, is_table) || request.file_options.empty(),
          "file options need a file as input");
}

engine::Place describe(const Node& node, std::string format, std::string name) {
  engine::Place place{std::move(format), std::move(name)};
  if (const catalog::TablePtr table = place.is_table() ? node.catalog.find(place.name) : nullptr) {
    place.schema = table->schema;
    for (const auto& region : std::span(table->regions).subspan(1))
      place.splits.push_back(region.range.start);
  }
  return place;
}

// Every worker has the same number of lanes.
size_t least_cores(const Node& node, std::span<const storage::NodeId> hosts) {
  size_t cores = node.config.cores;
  if (node.cluster == nullptr) return cores;
  const cluster::ViewPtr view = node.cluster->mirror().view();
  for (const auto& [id, presence] : view->up) {
    if (std::ranges::find(hosts, id) != hosts.end()) cores = std::clamp<size_t>(presence.cores, 1, cores);
  }
  return cores;
}

void share_resources(const Node& node, const wire::RunJob& request, std::span<const storage::NodeId> hosts,
                     engine::JobPlan& plan) {
  const size_t worker_bytes =
      (request.memory_bytes != 0 ? request.memory_bytes : node.config.memory_for_job()) / request.workers;
  const size_t cores = (least_cores(node, hosts) + request.workers - 1) / request.workers;
  plan.hosts = static_cast<uint32_t>(std::max<size_t>(hosts.size(), 1));
  plan.workers = request.workers * plan.hosts;
  plan.lanes = static_cast<uint32_t>(std::clamp<size_t>(worker_bytes / engine::least_lane_bytes, 1, cores));
  plan.lane_bytes = std::max(worker_bytes / plan.lanes, least_memory_bytes);
  plan.setup.reducers =
      request.reducers != 0 ? request.reducers : std::min(plan.lanes * plan.workers, engine::max_reducers);
}

void settle_reducers(const wire::RunJob& request, engine::JobPlan& plan) {
  const uint32_t needed = plan.declarations.reducers;
  require(request.reducers == 0 || !plan.declarations.is_map_only(),
          "the job has no reducers; leave out --reducers");
  require(request.reducers == 0 || needed == 0 || request.reducers == needed,
          fmt::format("the job sets its number of reducers to {}; leave out --reducers", needed));
  if (needed != 0) plan.setup.reducers = needed;
}

// Nothing if the command's scan and the job's have no column in common.
std::optional<ScanSpec> scan_of(const catalog::Table& table, const engine::Reading& reading,
                                const ScanSpec& asked) {
  with_context(table.title(), [&] {
    check_scan(asked, table.schema);
    check_scan(reading.scan, table.schema);
    for (const engine::DeclaredColumn& column : reading.columns) table.schema.at(column.name.family);
  });
  for (const auto& [column, type] : reading.columns) {
    if (type) table.check_type(column, *type);
  }
  return reading.scan.narrowed_by(asked);
}

// Decides which hosts hold which rows of the job's tables, and has them pinned and cut into splits.
class TableSharing {
 public:
  TableSharing(const Node& node, std::span<const storage::NodeId> hosts)
      : node_(node), hosts_(hosts), needs_(hosts.size()) {}

  void add_lookup(const catalog::Table& table) {
    for (TableNeeds& host : needs_) host.tables.push_back({table.name, table.id, table.version});
  }

  // Rows that must be read in one go, or that no host has a replica of, are copied to the first host.
  void add_input(uint32_t input, const catalog::Table& table, const KeyRange& range, bool is_one_split) {
    const TableNeed whole{table.name, table.id, table.version, input, range};
    if (node_.cluster != nullptr && !is_one_split && place_beside_replicas(table, whole)) return;
    stretches_[input] = {{range, {0}}};
    needs_.front().tables.push_back(whole);
    if (!is_one_split) needs_.front().tables.back().to_cut = {range};
  }

  // In key order within each input.
  std::vector<engine::Split> pin(std::span<JobHost* const> hosts, uint32_t pieces) {
    std::vector<std::future<std::vector<engine::Split>>> answers;
    for (size_t host = 0; host < hosts.size(); ++host) {
      needs_[host].revision = node_.cluster != nullptr ? node_.cluster->mirror().view()->revision : 0;
      needs_[host].pieces = pieces;
      answers.push_back(hosts[host]->pin(needs_[host]));
    }
    std::vector<engine::Split> splits;
    for (auto& answer : answers) std::ranges::move(answer.get(), std::back_inserter(splits));
    std::ranges::sort(splits, {},
                      [](const engine::Split& split) -> const std::string& { return split.range.start; });
    return splits;
  }

  const HostSet& readers(const engine::Split& split) const {
    const std::vector<Stretch>& stretches = stretches_.at(split.input);
    return std::ranges::partition_point(
               stretches,
               [&](const Stretch& stretch) { return stretch.range.start <= split.range.start; })[-1]
        .readers;
  }

 private:
  // Regions in a row whose replicas are on the same hosts.
  struct Stretch {
    KeyRange range;
    HostSet readers;
  };

  bool place_beside_replicas(const catalog::Table& table, const TableNeed& whole) {
    const cluster::ViewPtr view = node_.cluster->mirror().view();
    std::vector<TableNeed> needs(hosts_.size(), whole);
    for (TableNeed& need : needs) need.regions.emplace();
    std::vector<Stretch> stretches;
    for (const auto& [id, region_range] : table.regions) {
      const KeyRange range = region_range.intersect(whole.range);
      if (range.empty()) continue;
      const cluster::Placement* placement = view->placement(id);
      if (placement == nullptr)
        throw Error(ErrorCode::unavailable, table.title() + " changed as the job began");
      HostSet readers;
      for (uint32_t host = 0; host < hosts_.size(); ++host) {
        if (!storage::has_node(placement->set.in_sync, hosts_[host])) continue;
        readers.push_back(host);
        needs[host].regions->push_back(id);
      }
      if (readers.empty()) return false;
      if (stretches.empty() || stretches.back().readers != readers) stretches.push_back({range, readers});
      stretches.back().range.stop = range.stop;
    }
    for (const auto& [range, readers] : stretches) needs[readers.front()].to_cut.push_back(range);
    for (size_t host = 0; host < hosts_.size(); ++host) needs_[host].tables.push_back(std::move(needs[host]));
    stretches_[*whole.input] = std::move(stretches);
    return true;
  }

  const Node& node_;
  std::span<const storage::NodeId> hosts_;
  std::vector<TableNeeds> needs_;                       // by host
  std::map<uint32_t, std::vector<Stretch>> stretches_;  // by input
};

}  // namespace

std::vector<storage::NodeId> choose_hosts(const Node& node, const std::set<storage::NodeId>& shunned) {
  if (node.cluster == nullptr) return {0};
  std::vector<storage::NodeId> hosts{node.cluster->self()};
  const cluster::ViewPtr view = node.cluster->mirror().view();
  for (const auto& [id, presence] : view->up) {
    if (id != hosts.front() && view->takes_work(id) && !shunned.contains(id) &&
        !node.cluster->peers().is_silent(id))
      hosts.push_back(id);
  }
  return hosts;
}

engine::JobPlan begin_plan(const Node& node, const wire::RunJob& request, JobFiles& files,
                           std::span<const storage::NodeId> hosts) {
  check_request(request);
  engine::JobPlan plan{.setup = {.plugin = node.plugins.pin(loader::PluginKind::job, request.job),
                                 .parameters = request.parameters,
                                 .file_options = request.file_options,
                                 .combine = request.combine},
                       .timeout_seconds = request.timeout_seconds,
                       .spill_folder = work_folder(node.folder)};
  share_resources(node, request, hosts, plan);
  for (const wire::Location& input : request.inputs) {
    plan.inputs.emplace_back();
    if (is_table(input)) {
      node.catalog.usable(input.name);
    } else {
      plan.inputs.back().format = node.plugins.pin(loader::PluginKind::format, input.format);
    }
    plan.setup.inputs.push_back(describe(node, input.format, input.name));
  }
  for (const wire::Location& output : request.outputs)
    plan.setup.outputs.push_back(describe(node, output.format, output.name));
  files.lay_out(plan);
  return plan;
}

std::vector<HostSet> complete_plan(const Node& node, const wire::RunJob& request, const JobFiles& files,
                                   const JobHosts& hosts, engine::JobPlan& plan) {
  settle_reducers(request, plan);
  // The versions of one view hold each commit wholly or not at all.
  const cluster::ViewPtr view = node.cluster != nullptr ? node.cluster->mirror().view() : nullptr;
  const auto find = [&](const std::string& name) {
    catalog::TablePtr table = node.catalog.usable(name);
    const catalog::TablePtr seen = view ? view->table(table->id) : table;
    if (!seen || seen->version != table->version)
      throw Error(ErrorCode::unavailable, table->title() + " changed as the job began");
    return table;
  };

  TableSharing tables(node, hosts.nodes);
  for (const engine::DeclaredLookup& lookup : plan.declarations.lookups)
    tables.add_lookup(*with_context("the job looks up rows", [&] { return find(lookup.table); }));
  for (uint32_t input = 0; input < plan.inputs.size(); ++input) {
    if (plan.inputs[input].format) continue;
    const catalog::TablePtr table = find(plan.setup.inputs[input].name);
    const std::optional<ScanSpec> scan = scan_of(*table, plan.declarations.inputs[input], request.scan);
    if (!scan) continue;
    const storage::Filter filter(scan->filters);
    plan.inputs[input].scan = *scan;
    const KeyRange range = scan->range.intersect(filter.bounds());
    tables.add_input(input, *table, range, filter.depends_on_earlier_rows());
    if (filter.depends_on_earlier_rows()) plan.splits.push_back({.input = input, .range = range});
  }
  // A host cuts for those that have the same replicas.
  const size_t lanes =
      size_t{plan.lanes} * request.workers * std::min<size_t>(plan.hosts, storage::wanted_replicas);
  std::ranges::move(tables.pin(hosts.sites, static_cast<uint32_t>(lanes * table_splits_per_lane)),
                    std::back_inserter(plan.splits));
  std::ranges::stable_sort(plan.splits, {}, &engine::Split::input);

  HostSet everyone(plan.hosts);
  std::iota(everyone.begin(), everyone.end(), 0);
  HostSet holders = everyone;
  std::erase_if(holders, [&](uint32_t host) {
    return host != 0 && !storage::has_node(hosts.file_holders, hosts.nodes[host]);
  });
  return share_out_tasks(plan, [&](const engine::Split& split) -> const HostSet& {
    if (!plan.inputs[split.input].format) return tables.readers(split);
    return plan.hosts > 1 && files.is_shared(split) ? everyone : holders;
  });
}

}  // namespace rowmill::actors
