// Looking after a cluster. Nodes are named by their addresses, as tcp://HOST:PORT.
#pragma once

#include "kernel/wire/messages.hpp"

namespace rowmill::wire {

struct NodeInfo {
  std::string address;
  // "up"; "leaving" while it shuts down; "silent" if it has its lease but does not answer; "down".
  std::string state;
  bool master = false;
  bool draining = false;
  uint64_t regions = 0;    // of which it has a replica
  uint64_t primaries = 0;  // among them
  ROWMILL_FIELDS(address, state, master, draining, regions, primaries)
};

// A region that is under-replicated, or has no primary that is up.
struct RegionTrouble {
  std::string table;
  uint64_t region = 0;
  bool has_primary = false;
  uint64_t in_sync = 0;  // on nodes that answer
  uint64_t wanted = 0;
  ROWMILL_FIELDS(table, region, has_primary, in_sync, wanted)
};

struct ClusterStatus {
  std::vector<NodeInfo> nodes;  // by address; none for a store on one machine
  std::vector<RegionTrouble> troubles;
  std::string etcd_problem;  // why the node that answers is out of touch with it
  std::string problem;       // the first reason why the cluster is not healthy; empty if it is
  ROWMILL_MESSAGE("cluster", nodes, troubles, etcd_problem, problem)
};

// Asks every node, and so may take a few seconds.
struct GetClusterStatus {
  using Reply = ClusterStatus;
  ROWMILL_MESSAGE("cluster_status")
};

// Has the master move the node's replicas away, and returns at once. Repeating it is harmless.
struct DrainNode {
  using Reply = Done;
  std::string node;
  bool cancel = false;
  ROWMILL_MESSAGE("drain", node, cancel)
};

}  // namespace rowmill::wire
