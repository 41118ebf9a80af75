#pragma once

#include <chrono>
#include <map>
#include <set>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/routine.hpp"

namespace rowmill::cluster {

// What a node does while it is the master: it carries out placing.hpp's plans, and clears up after nodes that
// have gone. Each step is a compare-and-swap, so two masters at once do no harm.
class Overseer {
 public:
  Overseer(Cluster& cluster, std::chrono::seconds rebuild_after);

  void start() { routine_.start(); }
  void stop() { routine_.stop(); }

 private:
  void make_round();
  std::set<NodeId> lost_nodes(const View& view);

  Cluster& cluster_;
  const std::chrono::seconds rebuild_after_;
  std::map<NodeId, std::chrono::steady_clock::time_point> down_since_;
  ViewPtr last_view_;
  Routine routine_;
};

}  // namespace rowmill::cluster
