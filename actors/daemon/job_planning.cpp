#include "actors/daemon/job_planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "storage/filter/filter.hpp"

namespace rowmill::actors {
namespace {

constexpr uint32_t max_workers = 64;
constexpr size_t least_memory_bytes = size_t{1} << 20;
constexpr size_t table_splits_per_lane = 32;
// Where each task costs an instance of the job, or a file.
constexpr size_t costly_tasks_per_lane = 4;
// Unflushed rows past this go to the workers in a file, which they share.
constexpr size_t max_sent_image_bytes = size_t{256} << 10;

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

void share_resources(const Node& node, const wire::RunJob& request, engine::JobPlan& plan) {
  const size_t worker_bytes =
      (request.memory_bytes != 0 ? request.memory_bytes : node.config.memory_for_job()) / request.workers;
  const size_t cores = (node.config.cores + request.workers - 1) / request.workers;
  plan.workers = request.workers;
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

storage::ShippedSnapshot ship(const storage::TableSnapshot& snapshot, const KeyRange& range,
                              JobFiles& files) {
  storage::ShippedSnapshot shipped = storage::ship(snapshot, range);
  for (storage::ShippedRegion& region : shipped.regions) {
    for (storage::ShippedLayer& layer : region.layers) {
      if (layer.image.size() > max_sent_image_bytes) layer.path = files.write(std::exchange(layer.image, {}));
    }
  }
  return shipped;
}

void number_tasks(engine::JobPlan& plan) {
  const engine::Declarations& job = plan.declarations;
  const size_t costly_tasks = size_t{plan.workers} * plan.lanes * costly_tasks_per_lane;
  const size_t usual_splits =
      job.is_map_only() || job.has_task_state() ? (plan.splits.size() + costly_tasks - 1) / costly_tasks : 1;
  for (size_t index = 1, first = 0; index < plan.splits.size(); ++index) {
    const engine::Split& before = plan.splits[index - 1];
    engine::Split& split = plan.splits[index];
    const bool is_full = index - first == usual_splits && (split.path.empty() || !job.maps_whole_files());
    const bool is_elsewhere = split.input != before.input || split.path != before.path;
    if (is_full || (is_elsewhere && job.has_task_state())) first = index;
    split.task = before.task + (first == index ? 1 : 0);
  }
}

}  // namespace

engine::JobPlan begin_plan(const Node& node, const wire::RunJob& request, JobFiles& files) {
  check_request(request);
  engine::JobPlan plan{.setup = {.plugin = node.plugins.pin(loader::PluginKind::job, request.job),
                                 .parameters = request.parameters,
                                 .file_options = request.file_options,
                                 .combine = request.combine},
                       .timeout_seconds = request.timeout_seconds,
                       .spill_folder = work_folder(node.folder)};
  share_resources(node, request, plan);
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

std::vector<std::shared_ptr<const storage::TableSnapshot>> complete_plan(const Node& node,
                                                                         const wire::RunJob& request,
                                                                         JobFiles& files,
                                                                         engine::JobPlan& plan) {
  settle_reducers(request, plan);
  std::vector<catalog::Catalog::Rows> wanted;  // the lookups, then the inputs
  wanted.reserve(plan.declarations.lookups.size() + plan.inputs.size());
  for (const engine::DeclaredLookup& lookup : plan.declarations.lookups)
    wanted.push_back(
        {with_context("the job looks up rows", [&] { return node.catalog.usable(lookup.table); })});
  struct Scanned {
    uint32_t input;
    bool is_one_split;
  };
  std::vector<Scanned> scanned;
  for (uint32_t input = 0; input < plan.inputs.size(); ++input) {
    if (plan.inputs[input].format) continue;
    const catalog::TablePtr table = node.catalog.usable(plan.setup.inputs[input].name);
    const std::optional<ScanSpec> scan = scan_of(*table, plan.declarations.inputs[input], request.scan);
    if (!scan) continue;
    const storage::Filter filter(scan->filters);
    plan.inputs[input].scan = *scan;
    wanted.push_back({table, scan->range.intersect(filter.bounds())});
    scanned.push_back({input, filter.depends_on_earlier_rows()});
  }

  auto snapshots = node.catalog.snapshots(wanted);
  const size_t lanes = size_t{plan.workers} * plan.lanes;
  size_t next = 0;
  for (; next < plan.declarations.lookups.size(); ++next)
    plan.lookups.push_back(ship(*snapshots[next], {}, files));
  for (const auto [input, is_one_split] : scanned) {
    const KeyRange& range = wanted[next].range;
    const storage::TableSnapshot& snapshot = *snapshots[next++];
    plan.inputs[input].snapshot = ship(snapshot, range, files);
    for (KeyRange& piece :
         is_one_split ? std::vector{range} : cut_range(snapshot, range, lanes * table_splits_per_lane))
      plan.splits.push_back({.input = input, .range = std::move(piece)});
  }
  std::ranges::stable_sort(plan.splits, {}, &engine::Split::input);
  number_tasks(plan);
  return snapshots;
}

}  // namespace rowmill::actors
