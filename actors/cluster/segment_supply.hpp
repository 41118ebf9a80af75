#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "actors/cluster/file_exchange.hpp"
#include "actors/cluster/replica_messages.hpp"

namespace rowmill::cluster {

// Brings other nodes' segments into this node's store, each once however many regions need it. Any thread may
// call.
class SegmentSupply {
 public:
  SegmentSupply(storage::Store& store, const FileExchange& files) : store_(store), files_(files) {}

  storage::ReplicaStore::Files open(const CommitFiles& files);
  // Also gives the image's segments the names that they have here. With `anew`, it reuses no file of this
  // node's.
  storage::ReplicaStore::Files open(storage::RegionImage& image, NodeId source, uint64_t incarnation,
                                    bool anew);

 private:
  void fetch(NodeId source, const std::string& name, const std::filesystem::path& target);

  storage::Store& store_;
  const FileExchange& files_;
  std::mutex mutex_;
  std::condition_variable fetched_;
  std::set<std::filesystem::path> fetching_;
};

}  // namespace rowmill::cluster
