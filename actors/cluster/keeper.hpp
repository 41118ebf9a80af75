#pragma once

#include "actors/cluster/claims.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cluster/disk_watch.hpp"
#include "actors/cluster/routine.hpp"
#include "storage/replication/replica_store.hpp"

namespace rowmill::cluster {

// Makes this node's store follow the view: creates the regions that start here, splits those that have been
// split, drops those that have gone or moved, and removes the files that ended commits have left.
class Keeper {
 public:
  Keeper(Cluster& cluster, Claims& claims, DiskWatch& disk);

  void start() { routine_.start(); }
  void stop() { routine_.stop(); }

 private:
  using Clock = std::chrono::steady_clock;
  using Chore = std::function<void(storage::Completion)>;

  void make_round();
  std::optional<storage::Split> split_of(const View& view, const storage::RegionHead& head) const;
  void sweep_commits(const View& view);

  Cluster& cluster_;
  storage::ReplicaStore replicas_;
  Claims& claims_;
  DiskWatch& disk_;
  ViewPtr kept_view_;  // the store fits it
  std::mutex mutex_;
  std::set<uint64_t> commits_;  // that were pending in some view
  std::multimap<Clock::time_point, uint64_t> sweeps_;
  Routine routine_;
};

}  // namespace rowmill::cluster
