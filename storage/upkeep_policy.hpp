// What to flush and what to compact.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/region_set.hpp"

namespace rowmill::storage {

// The regions to flush: the largest, until the rest hold at most `keep_bytes`; those with writes from before
// `keep_from`; and those whose memtables are slow to read, or keep many segments from being compacted.
std::vector<RegionId> choose_flushes(std::vector<RegionSet::Backlog> backlogs, uint64_t keep_bytes,
                                     LogOffset keep_from);

// Adjacent layers that a read meets as one: a segment, or those of one commit that lie side by side.
struct Run {
  size_t first = 0;  // among the region's layers
  size_t layers = 0;
  uint64_t bytes = 0;
};

std::vector<Run> runs_of(const Region& region);

// The adjacent runs that are most worth merging, as one; it has no layers if none are. No run is larger than
// the others together, so a byte is rewritten at most once for each doubling of the region.
Run choose_compaction(std::span<const Run> runs);

}  // namespace rowmill::storage
