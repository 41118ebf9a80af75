#pragma once

#include "actors/cluster/claims.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cluster/disk_watch.hpp"
#include "actors/cluster/segment_supply.hpp"

namespace rowmill::cluster {

// This node's replicas of the regions that other nodes lead: it logs what their primaries ship.
class Backups {
 public:
  Backups(Cluster& cluster, Claims& claims, SegmentSupply& supply, DiskWatch& disk);

  // As Cluster::pin, for regions that other nodes lead. It waits.
  std::vector<storage::RegionSnapshot> pin(const Pin& wanted);

 private:
  using Report = storage::FollowerReport;
  // A claim on the region, or else what to tell its primary.
  struct Admission {
    Claims::Claim claim;
    Report report;
  };

  Admission admit(RegionId region, uint32_t epoch, uint32_t term);
  Report report_on(RegionId region) const;
  void append(const Append& request, const std::shared_ptr<const void>& owner, const Answer& answer);
  void append(const Append::Part& part, const std::shared_ptr<const void>& owner, NodeId primary,
              const std::function<void(Report)>& done);
  Report install(Install request, NodeId primary);
  Report report_failure(RegionId region, const Error& failure);

  Cluster& cluster_;
  storage::ReplicaStore replicas_;
  Claims& claims_;
  SegmentSupply& supply_;
  DiskWatch& disk_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_warning_;
};

}  // namespace rowmill::cluster
