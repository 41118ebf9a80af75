// What a reader sees: immutable, shareable between threads, and keeping its files alive.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernel/base/model.hpp"

namespace rowmill::storage {

class Memtable;
class Segment;

using RegionId = uint64_t;

// One stretch of a region's write order: a segment or a memtable. A segment may be shared with other
// regions and hold rows outside this one's range.
struct Layer {
  std::shared_ptr<const Segment> segment;
  std::shared_ptr<const Memtable> memtable;
  // What a segment was given when it was attached: a base for its sequences, and the timestamp of the cells
  // that have none.
  uint64_t base_sequence = 0;
  int64_t default_timestamp = 0;
};

struct RegionSnapshot {
  RegionId region = 0;
  KeyRange range;
  std::vector<Layer> layers;  // oldest first; each cell of a layer was written after every cell before it
  uint64_t sequence = 0;      // a memtable's later cells are not part of the snapshot
};

struct TableSnapshot {
  Schema schema;
  int64_t now = 0;                      // the clock that TTLs are measured against
  std::vector<RegionSnapshot> regions;  // in key order
};

}  // namespace rowmill::storage
