#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "storage/replication/replica_set.hpp"
#include "storage/replication/tails.hpp"

namespace rowmill::storage {

// A follower's answer to a shipment or a copy.
struct FollowerReport {
  enum class Kind : uint8_t { at, lacks, busy, failed };

  Kind kind = Kind::failed;
  Stamp stamp;  // of its last synced record, if it is `at` one
  ROWMILL_FIELDS(kind, stamp)
};

// One term of a region's primary, as a state machine: it is told what has happened, and step() says what to
// do.
//
// A record is shipped once it is synced here, and is committed once every replica in sync has synced it. So
// the histories of those replicas are prefixes of one another, and any of them can take over. Nothing is ever
// cut back: a new primary that finds one ahead of it hands over to that one, and a replica that is out of
// sync and has records that this history lacks gets a new copy.
class Primary {
 public:
  using Clock = std::chrono::steady_clock;

  // What the node knows of the others.
  class Surroundings {
   public:
    enum class Health : uint8_t { well, leaving, silent, down };

    virtual ~Surroundings() = default;
    virtual Clock::time_point now() const = 0;
    virtual Health health(NodeId node) const = 0;
    virtual uint64_t incarnation(NodeId node) const = 0;
    virtual bool has_failing_disk() const = 0;
    virtual bool reaches_coordinator() const = 0;
    virtual bool has_lease_from(NodeId node) const = 0;
    virtual Clock::time_point end_of_lease_to(NodeId node) const = 0;
    // Whether another copy of a region may begin, which then does.
    virtual bool begin_copy() = 0;
  };

  // With no records, it asks where the follower is.
  struct Shipment {
    NodeId follower = 0;
    Stamp after;
    Tails::Stretch stretch;
  };
  // Each shipment and copy is to end in hear(). A proposal is to be tried until the epoch changes.
  struct Orders {
    std::vector<Shipment> shipments;
    std::vector<NodeId> copies;
    std::optional<ReplicaSet> proposal;
  };

  // No change of the region may be under way.
  Primary(RegionId region, ReplicaSet set, Tails& tails, Surroundings& surroundings);

  // A later epoch of the same term.
  void configure(const ReplicaSet& set);
  // `epoch` is that in which it was asked.
  void hear(NodeId follower, uint32_t epoch, const FollowerReport& report);
  // `is_idle`: no change of the region is under way.
  Orders step(bool is_idle);
  // For a proposal of the caller's own, once is_level(): nothing is served until the epoch changes.
  void close() { has_proposed_ = is_closed_ = true; }

  const ReplicaSet& set() const { return set_; }
  // Of the last record here, of the last committed one, and of the last that every replica has.
  Stamp end() const { return *tails_.end(region_); }
  uint64_t committed() const { return committed_; }
  uint64_t released() const { return released_; }

  bool takes_reads() const { return has_begun_ && !is_closed_; }
  bool takes_changes() const { return takes_reads() && heir_ == 0; }
  bool has_enough_copies() const { return set_.in_sync.size() >= least_replicas; }
  // No other node can have begun to serve the region.
  bool has_lease() const;
  // Every replica in sync has every record, and no change of the set has been proposed.
  bool is_level() const { return takes_changes() && !has_proposed_ && committed_ == end().position; }
  // It waits for time to pass.
  bool is_restless() const;

 private:
  struct Follower {
    uint64_t incarnation = 0;
    bool has_answered = false;
    std::optional<Stamp> at;  // nothing if it lacks the region
    bool is_asked = false;
    bool is_stranded = false;  // the tail cannot bring it up to date
    bool is_joining = false;   // a learner whose acknowledgements count already
    Clock::time_point ask_at;
    std::optional<Clock::time_point> failing_since;
    std::optional<Clock::time_point> awaited_since;  // for what should not take long
  };

  bool is_in_sync(NodeId node) const { return has_node(set_.in_sync, node); }
  bool counts(NodeId node, const Follower& follower) const { return follower.is_joining || is_in_sync(node); }
  bool is_unfit(NodeId node, const Follower& follower) const;
  void tend(NodeId node, Follower& follower, Orders& orders);
  void try_to_begin();
  void count_acknowledgements();
  bool drops_out() const;
  NodeId choose_heir() const;
  NodeId better_primary() const;
  std::optional<ReplicaSet> next_set(bool is_idle);

  const RegionId region_;
  ReplicaSet set_;
  Tails& tails_;
  Surroundings& surroundings_;
  std::map<NodeId, Follower> followers_;
  Clock::time_point fenced_until_;  // an earlier primary may serve reads until then
  uint64_t committed_ = 0;
  uint64_t released_ = 0;
  NodeId heir_ = 0;  // gets the region once its changes are committed
  bool has_begun_ = false;
  bool has_proposed_ = false;
  bool is_closed_ = false;
};

}  // namespace rowmill::storage
