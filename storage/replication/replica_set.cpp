#include "storage/replication/replica_set.hpp"

namespace rowmill::storage {

void ReplicaSet::add_in_sync(NodeId node) {
  if (!has_node(in_sync, node)) in_sync.push_back(node);
  if (in_sync.size() >= least_replicas) fallback = 0;
}

void ReplicaSet::remove_in_sync(NodeId node) {
  if (std::erase(in_sync, node) > 0 && in_sync.size() < least_replicas) fallback = node;
  if (successor == node) successor = 0;
}

void ReplicaSet::appoint(NodeId node, uint64_t its_incarnation) {
  primary = node;
  incarnation = its_incarnation;
  term = epoch + 1;
  successor = 0;
  std::erase(deposed, node);
}

ReplicaSet ReplicaSet::raised() const {
  ReplicaSet next = *this;
  ++next.epoch;
  return next;
}

}  // namespace rowmill::storage
