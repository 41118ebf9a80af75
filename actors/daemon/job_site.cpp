#include "actors/daemon/job_site.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "actors/cluster/cluster.hpp"
#include "actors/daemon/log.hpp"
#include "storage/memtable.hpp"
#include "storage/scan/layer_merge.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;

// Unflushed rows past this go to the workers in a file, which they share.
constexpr size_t max_sent_image_bytes = size_t{256} << 10;

double bytes_in(const storage::TableSnapshot& snapshot, const KeyRange& range) {
  uint64_t bytes = 1;
  for (const storage::RegionSnapshot& region : storage::regions_in(snapshot, range)) {
    for (const storage::Layer& layer : region.layers) {
      if (layer.memtable) {
        bytes += layer.memtable->bytes();
        continue;
      }
      for (const storage::BlockInfo& block : layer.segment->blocks_in(region.range.intersect(range)))
        bytes += block.size;
    }
  }
  return static_cast<double>(bytes);
}

void cut(const storage::TableSnapshot& snapshot, const TableNeed& need, uint32_t pieces,
         std::vector<engine::Split>& splits) {
  double total = 0;
  for (const KeyRange& range : need.to_cut) total += bytes_in(snapshot, range);
  for (const KeyRange& range : need.to_cut) {
    const double bytes = bytes_in(snapshot, range);
    const auto ranges = cut_range(snapshot, range, static_cast<size_t>(std::ceil(bytes / total * pieces)));
    for (const KeyRange& piece : ranges)
      splits.push_back(
          {.input = *need.input, .range = piece, .bytes = static_cast<uint64_t>(bytes) / ranges.size()});
  }
}

bool covers(const storage::TableSnapshot& snapshot, const KeyRange& range) {
  const std::span regions = storage::regions_in(snapshot, range);
  const auto has_gap = [](const auto& before, const auto& after) {
    return before.range.stop != after.range.start;
  };
  return !regions.empty() && std::ranges::adjacent_find(regions, has_gap) == regions.end() &&
         range.intersect({regions.front().range.start, regions.back().range.stop}) == range;
}

// What the workers that start out on `host` read of a table.
std::vector<KeyRange> ranges_of(const engine::JobPlan& plan, uint32_t input, uint32_t host) {
  std::vector<KeyRange> ranges;
  for (const engine::Split& split : plan.splits) {
    if (split.input != input || split.worker % plan.hosts != host || split.range.empty()) continue;
    if (ranges.empty() || ranges.back().stop != split.range.start) ranges.push_back(split.range);
    ranges.back().stop = split.range.stop;
  }
  return ranges;
}

void remove_files(const std::vector<std::string>& stems) {
  Environment& files = Environment::system();
  for (const fs::path stem : stems) {
    for (const std::string& name : files.list(stem.parent_path())) {
      if (name.starts_with(stem.filename().string())) files.remove(stem.parent_path() / name);
    }
  }
}

}  // namespace

JobSite::~JobSite() {
  close();
  while (!is_sealed_ && !workers_.empty()) {
    const std::optional<Error> failure = storage::attempt([&] { end(workers_.begin()->first); });
    if (failure && failure->code() != ErrorCode::not_found)
      log_warning(failure->within("a failed job's files were not removed").what());
  }
}

void JobSite::close() {
  for (const auto& [serial, worker] : workers_) worker.process->kill();
}

std::future<std::vector<engine::Split>> JobSite::pin(const TableNeeds& needs) {
  return std::async(std::launch::deferred, [this, needs] { return take_snapshots(needs); });
}

std::vector<engine::Split> JobSite::take_snapshots(const TableNeeds& needs) {
  if (node_.cluster != nullptr) node_.cluster->mirror().await(needs.revision);
  std::vector<TableNeed> whole;
  for (const TableNeed& need : needs.tables) {
    if (need.input) inputs_[*need.input].need = need;
    if (!need.regions) {
      whole.push_back(need);
    } else if (!need.regions->empty()) {
      inputs_[*need.input].snapshot =
          node_.cluster->pin({needs.revision, need.id, need.version, *need.regions});
    }
  }
  const std::vector<catalog::SnapshotPtr> snapshots = from_catalog(whole);
  for (size_t index = 0; index < whole.size(); ++index) {
    if (const std::optional<uint32_t> input = whole[index].input) {
      inputs_[*input].snapshot = snapshots[index];
    } else {
      lookups_.push_back(ship(*snapshots[index], {}));
    }
  }
  std::vector<engine::Split> splits;
  for (const auto& [number, input] : inputs_) {
    if (input.snapshot) cut(*input.snapshot, input.need, needs.pieces, splits);
  }
  return splits;
}

// Versions only rise, so a table that still has the wanted one had it when the snapshot was taken.
std::vector<catalog::SnapshotPtr> JobSite::from_catalog(const std::vector<TableNeed>& needs) {
  if (needs.empty()) return {};
  std::vector<catalog::Catalog::Rows> wanted;
  wanted.reserve(needs.size());
  for (const TableNeed& need : needs) wanted.push_back({node_.catalog.usable(need.name), need.range});
  std::vector<catalog::SnapshotPtr> snapshots = node_.catalog.snapshots(wanted);
  for (const TableNeed& need : needs) {
    const catalog::TablePtr table = node_.catalog.at(need.name);
    if (table->id != need.id || table->version != need.version)
      throw Error(ErrorCode::unavailable, table->title() + " changed while the job took its snapshot");
  }
  copies_.insert(copies_.end(), snapshots.begin(), snapshots.end());
  return snapshots;
}

storage::ShippedSnapshot JobSite::ship(const storage::TableSnapshot& snapshot, const KeyRange& range) {
  storage::ShippedSnapshot shipped = storage::ship(snapshot, range);
  for (storage::ShippedRegion& region : shipped.regions) {
    for (storage::ShippedLayer& layer : region.layers) {
      if (layer.image.size() > max_sent_image_bytes)
        layer.path = files_.write(std::exchange(layer.image, {}));
    }
  }
  return shipped;
}

// A backup may have to read rows of which this node has no replica.
storage::ShippedSnapshot JobSite::ship(const Input& input, const std::vector<KeyRange>& ranges) {
  storage::ShippedSnapshot all;
  for (const KeyRange& range : ranges) {
    TableNeed part = input.need;
    part.range = range;
    const bool is_here = input.snapshot && (!part.regions || covers(*input.snapshot, range));
    storage::ShippedSnapshot shipped = ship(is_here ? *input.snapshot : *from_catalog({part}).front(), range);
    std::ranges::move(shipped.regions, std::back_inserter(all.regions));
    all.schema = std::move(shipped.schema);
    all.now = shipped.now;
  }
  return all;
}

void JobSite::start(uint64_t serial) {
  const auto receive = [inbox = inbox_, serial](wire::Frame frame) { inbox(serial, std::move(frame)); };
  const auto ended = [receive](std::string how) {
    receive(frame_of(wire::encode(0, WorkerCrashed{.how = std::move(how)})));
  };
  workers_.emplace(serial, Worker{node_.workers.take({receive, ended})});
}

void JobSite::assign(uint64_t serial, StartJob job) {
  Worker& worker = workers_.at(serial);
  engine::JobPlan& plan = job.plan;
  const uint32_t home = job.worker % plan.hosts;
  for (auto& [number, input] : inputs_) {
    if (!input.shipped.contains(home))
      input.shipped.emplace(home, ship(input, ranges_of(plan, number, home)));
    plan.inputs[number].snapshot = input.shipped.at(home);
  }
  plan.lookups = lookups_;
  plan.spill_folder = work_folder(node_.folder);
  job.socket = worker.process->socket();
  if (plan.hosts > 1) {
    const NetworkConfig& network = node_.config.network;
    job.network.bound_host = network.bound_host();
    job.network.advertised_host = network.advertised_host();
    job.network.first_port = network.first_worker_port;
    job.network.last_port = network.last_worker_port;
  }
  worker.output_stems = plan.output_stems;
  worker.process->send(wire::encode(0, job));
}

void JobSite::tell(uint64_t serial, Buffer frame) { workers_.at(serial).process->send(std::move(frame)); }

void JobSite::end(uint64_t serial) {
  const auto worker = workers_.extract(serial);
  if (!worker) return;
  worker.mapped().process.reset();
  remove_files(worker.mapped().output_stems);
}

}  // namespace rowmill::actors
