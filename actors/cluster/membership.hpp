#pragma once

#include <atomic>
#include <mutex>

#include "actors/cluster/mirror.hpp"
#include "actors/cluster/routine.hpp"

namespace rowmill::cluster {

// Keeps this node up in the cluster's eyes: renews its lease in etcd, and joins again if that has run out.
class Membership {
 public:
  Membership(Etcd& etcd, Mirror& mirror, NodeId self, std::string address, Presence presence);

  // Returns once the view has this node.
  void join();
  void announce_leaving();
  // The others need not wait for the lease to run out.
  void leave();

  // Any thread may call.
  std::optional<Error> trouble() const;

 private:
  using Clock = std::chrono::steady_clock;

  void renew();
  void publish();

  Etcd& etcd_;
  Mirror& mirror_;
  const NodeId self_;
  const std::string address_;
  std::mutex publishing_;
  Presence presence_;
  Etcd::Lease lease_ = 0;
  uint64_t published_at_ = 0;  // a revision
  std::atomic<Clock::time_point> renewed_at_;
  mutable std::mutex mutex_;
  std::string failure_;
  Routine routine_;
};

}  // namespace rowmill::cluster
