#pragma once

#include <map>
#include <mutex>
#include <set>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/led_region.hpp"
#include "actors/cluster/routine.hpp"
#include "actors/cluster/segment_supply.hpp"

namespace rowmill::cluster {

// The regions that this node leads, with their ways to the store, the other nodes and the coordinator. Any
// thread may call. A completion may run within the call, and must not block.
class Primaries final : private LedRegion::Host {
 public:
  using SnapshotsCompletion = std::function<void(std::optional<Error>, std::vector<storage::RegionSnapshot>)>;

  Primaries(Cluster& cluster, Claims& claims, SegmentSupply& supply, DiskWatch& disk);

  void start();
  // Fails all that waits, and all later requests.
  void stop();

  void write(Forward request, std::function<void(Written)> done);
  void pin(const Pin& wanted, SnapshotsCompletion done);
  // Whether it leads a region that another node could.
  bool has_regions_to_hand_over();

 private:
  using Clock = LedRegion::Clock;
  using Completion = storage::Completion;
  class Turn;

  // A request from a node whose view is newer.
  struct Early {
    uint64_t revision = 0;
    Clock::time_point deadline;
    Completion go;
  };
  // The shipments for one frame.
  struct Consignment {
    NodeId follower = 0;
    Append request;
    std::deque<std::string> records;
    std::vector<std::weak_ptr<LedRegion>> regions;
    size_t bytes = 0;
  };

  void serve_requests();
  void follow(const ViewPtr& latest, std::span<const RegionId> changed);
  void tick();
  void at_revision(uint64_t revision, Clock::duration patience, Completion go);
  // Calls `act` with each region and its index, or else `refuse`, once the view is that new.
  void with_regions(uint64_t revision, Clock::duration patience, std::vector<RegionId> regions,
                    std::function<void(LedRegion&, size_t)> act,
                    std::function<void(const Error&, size_t)> refuse);
  // The same, where all regions end in one completion.
  void with_regions(uint64_t revision, std::vector<RegionId> regions,
                    std::function<void(LedRegion&, size_t, Completion)> act, Completion done);
  void split(const SplitRegion& request);
  void send(const Consignment& consignment);
  void make_proposals();

  const View& view() const override { return *view_; }
  DiskWatch& disk() override { return disk_; }
  void defer(std::function<void()> work) override { deferred_.push_back(std::move(work)); }
  void reenter(const std::weak_ptr<LedRegion>& region, const std::function<void(LedRegion*)>& work) override;
  void ship(LedRegion& region, storage::Primary::Shipment shipment) override;
  void copy(LedRegion& region, NodeId follower) override;
  void propose(Swap swap) override;
  Clock::time_point now() const override { return Clock::now(); }
  Health health(NodeId node) const override;
  uint64_t incarnation(NodeId node) const override { return view_->up.at(node).incarnation; }
  bool has_failing_disk() const override { return disk_.is_failing(); }
  bool reaches_coordinator() const override { return !cluster_.trouble(); }
  bool has_lease_from(NodeId node) const override { return peers_.has_lease_from(node, view_->revision); }
  Clock::time_point end_of_lease_to(NodeId node) const override { return peers_.end_of_lease_to(node); }
  bool begin_copy() override;

  Cluster& cluster_;
  Peers& peers_;
  Claims& claims_;
  SegmentSupply& supply_;
  DiskWatch& disk_;

  std::mutex mutex_;
  ViewPtr view_ = std::make_shared<View>();
  std::map<RegionId, std::shared_ptr<LedRegion>> regions_;
  std::vector<RegionId> stirred_;  // take a step at the end of the turn
  std::set<RegionId> restless_;    // take one at each tick
  Clock::time_point next_full_tick_;
  std::deque<Early> early_;
  std::deque<Consignment> consignments_;
  std::vector<std::function<void()>> deferred_;
  std::vector<Swap> proposals_;
  size_t copies_ = 0;
  bool is_stopped_ = false;

  Routine ticker_;
  Routine proposer_;
};

}  // namespace rowmill::cluster
