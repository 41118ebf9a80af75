#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernel/base/rowmill/fields.hpp"

namespace rowmill::storage {

// Random, and kept with a node's data: a node that comes back with an empty disk has another. 0 is no node.
using NodeId = uint64_t;

inline constexpr size_t wanted_replicas = 3;
// That a write must be synced on.
inline constexpr size_t least_replicas = 2;

// Of the records of a store on one machine. Every term is later.
inline constexpr uint32_t lone_epoch = 1;

inline bool has_node(const std::vector<NodeId>& nodes, NodeId node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

// Which nodes hold a region. It changes only by a compare-and-swap in the coordinator.
struct ReplicaSet {
  uint32_t epoch = 0;  // rises with each change
  uint32_t term = 0;   // the epoch in which the primary was appointed
  NodeId primary = 0;
  uint64_t incarnation = 0;      // of the primary: a new process needs a new term
  std::vector<NodeId> in_sync;   // each has every acknowledged write; the primary is one
  std::vector<NodeId> replicas;  // those in sync, and the learners
  std::vector<NodeId> deposed;   // earlier primaries that may not know it yet
  NodeId fallback = 0;   // while one is in sync alone, no write is taken, so the last to leave has all too
  NodeId successor = 0;  // the primary is asked to hand over to it
  ROWMILL_FIELDS(epoch, term, primary, incarnation, in_sync, replicas, deposed, fallback, successor)

  // Each of these is part of a change, and leaves raising the epoch to raised().
  void add_in_sync(NodeId node);
  void remove_in_sync(NodeId node);
  void appoint(NodeId node, uint64_t its_incarnation);
  ReplicaSet raised() const;

  bool operator==(const ReplicaSet&) const = default;
};

}  // namespace rowmill::storage
