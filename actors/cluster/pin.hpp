#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "actors/catalog/catalog.hpp"

namespace rowmill::cluster {

// Some regions of a table, as the asker's view has them. Snapshots that are pinned with the versions of one
// view, on whichever nodes, together hold each commit wholly or not at all.
struct Pin {
  uint64_t revision = 0;  // of that view
  uint64_t table = 0;     // its id
  uint64_t version = 0;
  std::vector<storage::RegionId> regions;  // in key order, adjacent or not
  ROWMILL_FIELDS(revision, table, version, regions)
};

// It must not block.
using PinCompletion = std::function<void(std::optional<Error>, catalog::SnapshotPtr)>;

}  // namespace rowmill::cluster
