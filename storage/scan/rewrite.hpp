// Merging layers into one segment: the work of a flush and of a compaction.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "kernel/base/environment.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

struct Rewrite {
  RegionSnapshot source;           // layers that are adjacent in write order
  bool includes_oldest = false;    // no layer lies before them, so delete markers can go
  const Schema* schema = nullptr;  // null: keep every cell
  int64_t now = 0;
  // With includes_oldest: also drops the expired versions that a delete could bring back under min_versions,
  // so that a longer TTL cannot either.
  bool only_visible = false;
  // Called once, when there is a first row to write.
  std::function<std::unique_ptr<WritableFile>()> create_file;
  // Called about once per block with the bytes of input covered so far. It may throw to abandon the work.
  std::function<void(uint64_t)> progress = [](uint64_t) {};
};

// Writes and syncs a segment that reads exactly as the source does, whatever is written later. It needs no
// base sequence or default timestamp: its sequences only order the writes within a row.
// Returns false, and makes no file, if nothing is left.
bool rewrite(const Rewrite& job);

}  // namespace rowmill::storage
