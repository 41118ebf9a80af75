#pragma once

#include <deque>
#include <memory>

#include "actors/cluster/claims.hpp"
#include "actors/cluster/disk_watch.hpp"
#include "actors/cluster/replica_messages.hpp"
#include "actors/cluster/swaps.hpp"

namespace rowmill::cluster {

// A region during one term of this node's as its primary: the requests that wait for their turn, and the
// answers that wait for the other replicas. Its host's lock guards it, and each completion runs once that is
// released.
class LedRegion : public std::enable_shared_from_this<LedRegion> {
 public:
  using Clock = std::chrono::steady_clock;
  using Completion = storage::Completion;
  using ReadCompletion = std::function<void(std::optional<Error>, storage::RegionSnapshot)>;

  class Host : public storage::Primary::Surroundings {
   public:
    virtual const View& view() const = 0;
    virtual DiskWatch& disk() = 0;
    virtual void defer(std::function<void()> work) = 0;
    // From any thread: runs `work` under the lock, and then has the region, if it is still there, take a
    // step.
    virtual void reenter(const std::weak_ptr<LedRegion>& region,
                         const std::function<void(LedRegion*)>& work) = 0;
    virtual void ship(LedRegion& region, storage::Primary::Shipment shipment) = 0;
    virtual void copy(LedRegion& region, NodeId follower) = 0;
    virtual void propose(Swap swap) = 0;
  };

  LedRegion(RegionId id, Host& host, storage::Store& store, Claims& claims);

  RegionId id() const { return id_; }
  uint32_t term() const { return placement_->set.term; }
  uint32_t epoch() const { return placement_->set.epoch; }
  uint64_t released() const { return primary_->released(); }

  // After a change of its placement or its table, within the term.
  void follow_view();
  void hear(NodeId follower, uint32_t asked_in, const storage::FollowerReport& report);
  // Does all that has become possible. Returns whether it waits for time to pass.
  bool step();
  // Fails all that waits.
  void end(const Error& reason);

  void write(Forward::Part part, storage::ResultsCompletion done);
  void read(uint64_t version, ReadCompletion done);
  void confirm(const Confirm::Part& part, Completion done);
  void settle(bool before_change, Completion done);
  void prepare(const storage::CommitPart& whole, Completion done);
  // Fails as `unavailable` once the region has been split, or when the term ends.
  void split(storage::Split halves, Completion done);

 private:
  // Runs `go` under the lock, once what it waits for has come, or else with why not.
  struct Waiter {
    Clock::time_point deadline;
    Completion go;
    uint64_t position = 0;
  };
  struct Preparation {
    storage::CommitPart part;
    Completion done;
  };
  struct Cut {
    storage::Split halves;
    Completion done;
  };

  bool begin();
  bool resign();
  void take_stock();
  bool is_readable() const;
  void start_changes();
  bool start_chore();
  void start_preparation();
  void start_write(Forward::Part part, storage::ResultsCompletion done);
  void propose_split();
  Completion as_chore(Completion then);
  void when_readable(Clock::time_point deadline, Completion go);
  void when_confirmed(uint64_t position, Clock::time_point deadline, Completion done);
  void when_replicated(Completion done);
  void release_waiters();
  Completion deferred(Completion done);
  Error hindrance() const;

  const RegionId id_;
  Host& host_;
  storage::Store& store_;
  storage::ReplicaStore replicas_;
  Claims& claims_;
  Claims::Claim claim_;
  std::optional<storage::Primary> primary_;
  std::shared_ptr<const Placement> placement_;
  std::shared_ptr<const TableRecord> record_;

  const Clock::time_point appointed_at_ = Clock::now();
  uint32_t resigned_in_ = 0;  // an epoch
  std::vector<uint64_t> prepared_;
  bool is_behind_table_ = true;
  size_t writes_under_way_ = 0;
  bool has_chore_under_way_ = false;  // any change but a write
  Clock::time_point next_chore_;
  std::optional<Error> chore_failure_;

  std::deque<Waiter> writes_;
  std::deque<Preparation> preparations_;
  std::optional<Cut> cut_;
  std::deque<Waiter> reads_;
  std::deque<Waiter> unreplicated_;
  std::deque<Waiter> unconfirmed_;
};

}  // namespace rowmill::cluster
