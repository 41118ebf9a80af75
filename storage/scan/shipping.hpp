// Handing a snapshot to another process on this host, in pieces that can be scanned side by side.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernel/base/environment.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// A segment's file, or the rows of a memtable laid out as a segment.
struct ShippedLayer {
  std::string path;
  std::string image;
  uint64_t base_sequence = 0;
  int64_t default_timestamp = 0;
  ROWMILL_FIELDS(path, image, base_sequence, default_timestamp)
};

struct ShippedRegion {
  KeyRange range;
  std::vector<ShippedLayer> layers;
  ROWMILL_FIELDS(range, layers)
};

struct ShippedSnapshot {
  Schema schema;
  int64_t now = 0;
  std::vector<ShippedRegion> regions;
  ROWMILL_FIELDS(schema, now, regions)
};

// Covers the rows in `range`. Keep `snapshot` until the other process has done with the files.
ShippedSnapshot ship(const TableSnapshot& snapshot, const KeyRange& range);

std::shared_ptr<const TableSnapshot> open_shipped(Environment& environment, ShippedSnapshot shipped);

// Cuts `range` into adjacent ranges with like amounts of data: about `pieces` of them if there are that
// many rows, and at block boundaries where there are enough blocks. None if no layer touches `range`.
std::vector<KeyRange> cut_range(const TableSnapshot& snapshot, const KeyRange& range, size_t pieces);

}  // namespace rowmill::storage
