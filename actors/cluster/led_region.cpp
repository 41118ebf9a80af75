#include "actors/cluster/led_region.hpp"

#include <fmt/format.h>

#include "actors/cluster/patience.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;

constexpr auto read_patience = 1500ms;
// Longer than its sender waits, who so never sends a write again after later ones were taken.
constexpr auto write_patience = request_patience + 10s;
constexpr auto opening_patience = 10s;
constexpr auto pause_after_failed_chore = 1s;

Error unavailable(const std::string& reason) { return {ErrorCode::unavailable, reason}; }

void check_content(const storage::WriteContent& content, const catalog::Table& table) {
  table.check_enabled();
  with_context(table.title(), [&] {
    for (const RowMutations& row : content.rows) check_mutations(row, table.schema);
    for (const RowOperation& operation : content.operations) check_operation(operation, table.schema);
  });
}

}  // namespace

LedRegion::LedRegion(RegionId id, Host& host, storage::Store& store, Claims& claims)
    : id_(id), host_(host), store_(store), replicas_(store.replicas()), claims_(claims) {
  follow_view();
}

void LedRegion::follow_view() {
  placement_ = host_.view().placements.at(id_);
  record_ = host_.view().records.at(placement_->table);
  if (!primary_) return;
  if (primary_->set().epoch != epoch()) primary_->configure(placement_->set);
  take_stock();
}

void LedRegion::hear(NodeId follower, uint32_t asked_in, const storage::FollowerReport& report) {
  primary_->hear(follower, asked_in, report);
}

bool LedRegion::step() {
  if (primary_ || begin()) {
    storage::Primary::Orders orders = primary_->step(writes_under_way_ == 0 && !has_chore_under_way_);
    for (storage::Primary::Shipment& shipment : orders.shipments) host_.ship(*this, std::move(shipment));
    for (const NodeId follower : orders.copies) host_.copy(*this, follower);
    if (orders.proposal) host_.propose(Swap::of(host_.view(), id_, *orders.proposal));
    start_changes();
  }
  release_waiters();
  return !primary_ || primary_->is_restless() || !unconfirmed_.empty();
}

void LedRegion::end(const Error& reason) {
  for (std::deque<Waiter>* waiters : {&writes_, &reads_, &unreplicated_, &unconfirmed_}) {
    for (const Waiter& waiter : std::exchange(*waiters, {})) waiter.go(reason);
  }
  for (const Preparation& preparation : std::exchange(preparations_, {})) preparation.done(reason);
  if (cut_) std::exchange(cut_, std::nullopt)->done(reason);
}

void LedRegion::write(Forward::Part part, storage::ResultsCompletion done) {
  writes_.push_back(
      {host_.now() + write_patience,
       [this, part = std::move(part), done = std::move(done)](std::optional<Error> failure) mutable {
         if (!failure && part.version != record_->table.version)
           failure = storage::attempt([&] { check_content(*part.rows.content, record_->table); });
         if (!failure) return start_write(std::move(part), std::move(done));
         host_.defer([done, failure] { done(failure, {}); });
       }});
}

void LedRegion::read(uint64_t version, ReadCompletion done) {
  const Clock::time_point deadline = host_.now() + read_patience;
  when_readable(deadline, [this, version, deadline, done = std::move(done)](std::optional<Error> failure) {
    const auto snapshot = std::make_shared<storage::RegionSnapshot>();
    if (!failure && version != record_->table.version)
      failure = unavailable(record_->table.title() + " has changed");
    if (!failure)
      failure = storage::attempt([&] { *snapshot = std::move(store_.snapshot({&id_, 1}).at(0)); });
    const Completion answer = deferred(
        [done, snapshot](std::optional<Error> outcome) { done(std::move(outcome), std::move(*snapshot)); });
    failure ? answer(failure) : when_confirmed(primary_->end().position, deadline, answer);
  });
}

void LedRegion::confirm(const Confirm::Part& part, Completion done) {
  const Clock::time_point deadline = host_.now() + read_patience;
  when_readable(deadline,
                [this, part, deadline, done = deferred(std::move(done))](std::optional<Error> failure) {
                  if (!failure && part.epoch != epoch())
                    failure = unavailable(fmt::format("the replicas of region {} have changed", id_));
                  failure ? done(failure) : when_confirmed(part.position, deadline, done);
                });
}

// It may take as long as a compaction on each replica.
void LedRegion::settle(bool before_change, Completion done) {
  const Clock::time_point never = Clock::time_point::max();
  const auto settled = [this, before_change,
                        done = deferred(std::move(done))](const std::optional<Error>& failure) {
    // A fallback that took over would skip a version, and with it a compaction or a commit.
    done(!failure && before_change && placement_->set.fallback != 0 ? hindrance() : failure);
  };
  when_readable(never, [this, never, settled](const std::optional<Error>& failure) {
    failure ? settled(failure) : when_confirmed(primary_->end().position, never, settled);
  });
}

void LedRegion::prepare(const storage::CommitPart& whole, Completion done) {
  storage::CommitPart part{.commit = whole.commit, .replace = whole.replace};
  std::ranges::copy_if(
      whole.segments, std::back_inserter(part.segments),
      [&](const storage::SegmentEntry& segment) { return segment.touches(placement_->range); });
  preparations_.push_back({std::move(part), deferred(std::move(done))});
}

void LedRegion::split(storage::Split halves, Completion done) {
  done = deferred(std::move(done));
  if (cut_) return done(unavailable(fmt::format("region {} is being split", id_)));
  cut_ = {std::move(halves), std::move(done)};
}

// It waits for the keeper to make the region, and for the changes of an earlier term to end.
bool LedRegion::begin() {
  const auto standing = replicas_.standing(id_);
  const bool is_hopeless = standing
                               ? standing->is_damaged
                               : host_.has_failing_disk() || host_.now() > appointed_at_ + opening_patience;
  if (resigned_in_ == epoch() || (is_hopeless && resign()) || !standing) return false;
  claim_ = claims_.try_claim(id_);
  if (!claim_ || !replicas_.standing(id_)) {
    claim_.reset();
    return false;
  }
  replicas_.lead(id_, term());
  primary_.emplace(id_, placement_->set, replicas_.tails(), host_);
  take_stock();
  return true;
}

// Returns false if no other node can take the region.
bool LedRegion::resign() {
  storage::ReplicaSet set = placement_->set;
  const NodeId self = set.primary;
  const auto heir = std::ranges::find_if(
      set.in_sync, [&](NodeId node) { return node != self && host_.view().is_up(node); });
  if (heir == set.in_sync.end()) return false;
  resigned_in_ = epoch();
  set.appoint(*heir, host_.incarnation(*heir));
  set.remove_in_sync(self);
  host_.propose(Swap::of(host_.view(), id_, set.raised()));
  return true;
}

void LedRegion::take_stock() {
  storage::RegionSet::Standing standing = *replicas_.standing(id_);
  prepared_ = std::move(standing.prepared);
  is_behind_table_ = standing.version < record_->table.version;
}

bool LedRegion::is_readable() const { return primary_ && primary_->takes_reads() && !is_behind_table_; }

void LedRegion::start_changes() {
  if (!primary_->has_enough_copies()) {
    for (const Preparation& preparation : std::exchange(preparations_, {})) preparation.done(hindrance());
  }
  if (!primary_->takes_changes() || has_chore_under_way_ || start_chore()) return;
  for (; primary_->has_enough_copies() && !writes_.empty(); writes_.pop_front())
    writes_.front().go(std::nullopt);
}

// Returns whether writes have to wait for one.
bool LedRegion::start_chore() {
  const auto aborted = std::ranges::find_if(
      prepared_, [&](uint64_t commit) { return !host_.view().commits.contains(commit); });
  if (!is_behind_table_ && aborted == prepared_.end() && preparations_.empty() && !cut_) return false;
  if (writes_under_way_ > 0 || host_.now() < next_chore_) return true;
  if (is_behind_table_) {
    const catalog::Table& table = record_->table;
    replicas_.advance(id_, table.version, table.schema, record_->last_commit, record_->changed_at,
                      as_chore({}));
  } else if (aborted != prepared_.end()) {
    replicas_.abort(id_, *aborted, as_chore({}));
  } else if (!preparations_.empty()) {
    start_preparation();
    return has_chore_under_way_ || start_chore();
  } else {
    propose_split();
    return cut_.has_value();
  }
  return true;
}

void LedRegion::start_preparation() {
  Preparation next = std::move(preparations_.front());
  preparations_.pop_front();
  if (!host_.view().commits.contains(next.part.commit)) return next.done(unavailable("the commit has ended"));
  if (std::ranges::count(prepared_, next.part.commit) > 0) return when_replicated(std::move(next.done));
  replicas_.prepare(id_, std::move(next.part), as_chore(std::move(next.done)));
}

void LedRegion::start_write(Forward::Part part, storage::ResultsCompletion done) {
  ++writes_under_way_;
  const auto logged = [&host = host_, self = weak_from_this(), claim = claim_, done = std::move(done)](
                          std::optional<Error> refusal, std::vector<RowResult> results) {
    host.disk().hear(refusal);
    host.reenter(self, [&](LedRegion* region) {
      // Even a refusal may tell of writes before it, so it too waits until those are safe.
      auto answer = [&host, then = done, refusal = std::move(refusal),
                     results = std::move(results)](const std::optional<Error>& failure) mutable {
        host.defer(
            [then = std::move(then), outcome = failure ? failure : refusal,
             results = std::move(results)]() mutable { then(std::move(outcome), std::move(results)); });
      };
      if (region == nullptr) return answer(unavailable("the region has a new primary"));
      --region->writes_under_way_;
      region->when_replicated(std::move(answer));
    });
  };
  replicas_.write(id_, part.request, std::move(part.rows.content), logged);
}

// Every replica in sync then has the same records, and each cuts its own copy when it sees the halves.
void LedRegion::propose_split() {
  std::optional<Error> obstacle;
  if (!prepared_.empty()) obstacle = unavailable("a commit to the region is under way");
  if (!host_.reaches_coordinator()) obstacle = unavailable("etcd is out of reach");
  if (placement_->set.fallback != 0) obstacle = hindrance();  // which would not find the halves in its copy
  if (obstacle) return std::exchange(cut_, std::nullopt)->done(obstacle);
  if (!primary_->is_level()) return;
  const auto& [row, lower, upper] = cut_->halves;
  const storage::Stamp last = primary_->end();
  Placement half{placement_->table, {}, placement_->set.raised(), id_, last.epoch, last.position};
  half.set.deposed.clear();
  Swap swap = Swap::of(host_.view(), key_of("region", id_), std::nullopt);
  for (const bool is_lower : {true, false}) {
    half.range = is_lower ? KeyRange{placement_->range.start, row} : KeyRange{row, placement_->range.stop};
    half.sibling = is_lower ? upper : lower;
    swap.changes[key_of("region", is_lower ? lower : upper)] = value_of(half);
  }
  primary_->close();
  host_.propose(std::move(swap));
}

// `then`, if any, hears once the change is on the other replicas too.
LedRegion::Completion LedRegion::as_chore(Completion then) {
  has_chore_under_way_ = true;
  return [&host = host_, self = weak_from_this(), claim = claim_,
          then = std::move(then)](const std::optional<Error>& failure) {
    host.disk().hear(failure);
    host.reenter(self, [&](LedRegion* region) {
      if (region == nullptr) return then ? then(unavailable("the region has a new primary")) : void();
      region->has_chore_under_way_ = false;
      region->chore_failure_ = failure;
      if (failure) region->next_chore_ = host.now() + pause_after_failed_chore;
      region->take_stock();
      if (then) failure ? then(failure) : region->when_replicated(then);
    });
  };
}

void LedRegion::when_readable(Clock::time_point deadline, Completion go) {
  if (is_readable()) return go(std::nullopt);
  reads_.push_back({deadline, std::move(go)});
}

void LedRegion::when_confirmed(uint64_t position, Clock::time_point deadline, Completion done) {
  if (primary_->committed() >= position && primary_->has_lease()) return done(std::nullopt);
  unconfirmed_.push_back({deadline, std::move(done), position});
}

void LedRegion::when_replicated(Completion done) {
  unreplicated_.push_back({host_.now() + write_patience, std::move(done), primary_->end().position});
}

void LedRegion::release_waiters() {
  const Clock::time_point now = host_.now();
  const auto has_expired = [&](const Waiter& waiter) {
    if (waiter.deadline != Clock::time_point::max()) return now > waiter.deadline;
    return chore_failure_ || !host_.reaches_coordinator();
  };
  const auto release_in_order = [&](std::deque<Waiter>& waiters, const auto& is_due) {
    for (; !waiters.empty() && (is_due(waiters.front()) || has_expired(waiters.front())); waiters.pop_front())
      waiters.front().go(is_due(waiters.front()) ? std::nullopt : std::optional(hindrance()));
  };
  const auto release_any = [&](std::deque<Waiter>& waiters, const auto& is_due) {
    if (waiters.empty()) return;
    for (Waiter& waiter : std::exchange(waiters, {})) {
      if (is_due(waiter)) {
        waiter.go(std::nullopt);
      } else if (has_expired(waiter)) {
        waiter.go(hindrance());
      } else {
        waiters.push_back(std::move(waiter));
      }
    }
  };
  const auto is_committed = [&](const Waiter& waiter) { return primary_->committed() >= waiter.position; };
  release_in_order(writes_, [](const Waiter& /*write*/) { return false; });
  release_in_order(unreplicated_,
                   [&](const Waiter& write) { return is_committed(write) && primary_->has_enough_copies(); });
  release_any(reads_, [&](const Waiter& /*read*/) { return is_readable(); });
  const bool has_lease = !unconfirmed_.empty() && primary_->has_lease();
  release_any(unconfirmed_, [&](const Waiter& read) { return has_lease && is_committed(read); });
}

LedRegion::Completion LedRegion::deferred(Completion done) {
  return [&host = host_, done = std::move(done)](std::optional<Error> failure) {
    host.defer([done, failure = std::move(failure)] { done(failure); });
  };
}

Error LedRegion::hindrance() const {
  const std::string region = fmt::format("region {} of {}", id_, record_->table.title());
  if (chore_failure_) return chore_failure_->within(region);
  if (!primary_) return unavailable(region + " is not yet open on its primary");
  if (is_behind_table_ && primary_->takes_reads())
    return unavailable(region + " is taking in a change of the table");
  if (!primary_->has_enough_copies()) return unavailable(waits_for_second_copy(region));
  return unavailable(region + " is waiting for its other replicas");
}

}  // namespace rowmill::cluster
