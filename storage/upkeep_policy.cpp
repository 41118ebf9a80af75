#include "storage/upkeep_policy.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace rowmill::storage {
namespace {

constexpr size_t most_unflushed_layers = 6;
constexpr size_t fewest_merged_runs = 4;
constexpr size_t most_merged_runs = 32;
// Below this a segment costs as much to keep, and to merge, whatever its size.
constexpr uint64_t least_run_bytes = 64 << 10;

// "commit-7-" of a commit's file, and nothing of the store's own.
std::string_view commit_of(std::string_view name) {
  return name.substr(0, name.find('-', name.find('-') + 1) + 1);
}

}  // namespace

std::vector<RegionId> choose_flushes(std::vector<RegionSet::Backlog> backlogs, uint64_t keep_bytes,
                                     LogOffset keep_from) {
  std::ranges::sort(backlogs, {}, &RegionSet::Backlog::bytes);
  std::vector<RegionId> chosen;
  uint64_t kept = 0;
  for (const RegionSet::Backlog& backlog : backlogs) {
    if (kept + backlog.bytes > keep_bytes || backlog.since < keep_from || backlog.slow_to_read ||
        backlog.layers > most_unflushed_layers) {
      chosen.push_back(backlog.region);
    } else {
      kept += backlog.bytes;
    }
  }
  std::ranges::reverse(chosen);
  return chosen;
}

std::vector<Run> runs_of(const Region& region) {
  const std::span<const StoredLayer> layers = region.flushed();
  std::vector<Run> runs;
  std::map<std::string_view, std::string_view> covered;  // the last run's first rows, by last row
  for (size_t index = 0; index < layers.size(); ++index) {
    const SegmentEntry& entry = layers[index].entry;
    const std::string_view commit = commit_of(entry.name);
    const auto next = covered.lower_bound(entry.first_row);
    const bool overlaps = next != covered.end() && next->second <= entry.last_row;
    if (index == 0 || commit.empty() || commit != commit_of(layers[index - 1].entry.name) || overlaps) {
      runs.push_back({.first = index});
      covered.clear();
    }
    covered.emplace(entry.last_row, entry.first_row);
    ++runs.back().layers;
    runs.back().bytes += region.segment_bytes(layers.subspan(index, 1));
  }
  return runs;
}

Run choose_compaction(std::span<const Run> runs) {
  Run best;
  double best_cost = INFINITY;
  for (size_t first = 0; first < runs.size(); ++first) {
    Run merged{.first = runs[first].first};
    uint64_t largest = 0;
    for (size_t count = 1; count <= std::min(runs.size() - first, most_merged_runs); ++count) {
      const Run& run = runs[first + count - 1];
      merged.layers += run.layers;
      merged.bytes += std::max(run.bytes, least_run_bytes);
      largest = std::max({largest, run.bytes, least_run_bytes});
      if (count < fewest_merged_runs || 2 * largest > merged.bytes) continue;
      // Bytes written for each run that is saved.
      if (const double cost = static_cast<double>(merged.bytes) / static_cast<double>(count - 1);
          cost < best_cost) {
        best = merged;
        best_cost = cost;
      }
    }
  }
  return best;
}

}  // namespace rowmill::storage
