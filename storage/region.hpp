#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/manifest.hpp"
#include "storage/segment_files.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// A segment, with its `entry` and `file`, or a memtable.
struct StoredLayer {
  SegmentEntry entry;
  std::shared_ptr<const SegmentFile> file;
  std::shared_ptr<Memtable> memtable;
  LogOffset logged_at = 0;  // of a memtable's first write

  // Opens a finished segment, with no base sequence or default timestamp.
  static StoredLayer open(SegmentFiles& files, const std::string& name);
  bool operator==(const StoredLayer&) const = default;
};

// A region as of one instant.
struct Region {
  RegionHead head;
  std::vector<StoredLayer> layers;  // oldest first
  std::shared_ptr<const Schema> schema;
  std::vector<std::string> dropped_families;
  uint64_t version = 0;  // in a cluster: of its table

  // Whether cells that its schema hides, or the order of their writes, could read otherwise under `next`.
  bool could_revive(const Schema& next) const;
  std::vector<std::string> families_missing_from(const Schema& next) const;
  void note_dropped(std::vector<std::string> families);

  // The layers before the first memtable.
  std::span<const StoredLayer> flushed() const;
  // Of some of its layers. Throws if one of them could not be opened.
  RegionSnapshot snapshot(std::span<const StoredLayer> some) const;
  // The bytes of those layers' segments that lie in its range.
  uint64_t segment_bytes(std::span<const StoredLayer> some) const;
  uint64_t memtable_bytes() const;
};

}  // namespace rowmill::storage
