#pragma once

#include <memory>
#include <vector>

#include "actors/daemon/pager.hpp"
#include "actors/requests.hpp"

namespace rowmill::actors {

// A region's part of a Mutate.
struct WriteRows : Local {
  RequestId request;
  std::vector<RowMutations> rows;
  storage::Completion done;
};

struct FlushRegion : Local {
  bool compact = false;
  storage::Completion done;
};

// For the master: a scan that a region has pinned and that needs a reader of its own.
struct LongScan : Local {
  std::shared_ptr<Pager> pager;
  Reply reply;
};

// Takes one region's requests in order. It hands writes to the log, pins the snapshot of each scan that
// starts in the region, and answers a get at once. It never waits for the disk.
caf::actor spawn_region(caf::actor_system& system, const Node& node, storage::RegionId region,
                        caf::actor master);

}  // namespace rowmill::actors
