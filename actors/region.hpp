#pragma once

#include <functional>
#include <map>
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

// A region's part of an Operate.
struct OperateOnRows : Local {
  RequestId request;
  std::vector<RowOperation> operations;
  storage::ResultsCompletion done;
};

struct FlushRegion : Local {
  bool compact = false;
  storage::Completion done;
};

// For the master: a scan that has been pinned and that needs a reader of its own.
struct LongScan : Local {
  std::shared_ptr<Pages> pages;
  Reply reply;
};

// The actors of the regions, for the master. A region's actor takes its requests in order: it hands writes to
// the log, pins the snapshot of each scan that starts in the region, and answers a get at once.
class RegionActors {
 public:
  RegionActors(caf::actor_system& system, const Node& node, caf::actor master);

  // The actor of the region with that index, started if need be. After a split, the actor of each half waits
  // until the old one has done all that it was sent, so writes keep their order.
  const caf::actor& of(const catalog::TablePtr& table, size_t index);

  // Lets the actors of dropped tables end.
  void forget_dropped();
  void stop_all();

 private:
  struct Routes {
    catalog::TablePtr table;
    std::vector<caf::actor> actors;
  };

  void follow_change(Routes& routes, const catalog::TablePtr& table);
  caf::actor spawn(storage::RegionId region, const caf::actor& predecessor);

  caf::actor_system& system_;
  const Node& node_;
  caf::actor master_;
  std::map<uint64_t, Routes> tables_;  // by id
};

}  // namespace rowmill::actors
