#include "storage/replication/primary.hpp"

#include <utility>

namespace rowmill::storage {

namespace {

using namespace std::chrono_literals;
using Health = Primary::Surroundings::Health;

constexpr auto pause_when_busy = 5ms;
constexpr auto pause_after_failure = 200ms;
// A follower that answers heartbeats but cannot log, as on a full disk, is left behind after this.
constexpr auto patience_with_failures = 2s;
// And one that stays busy, or does not get writes synced, after this.
constexpr auto patience_with_delays = 10s;

bool is_reachable(Health health) { return health == Health::well || health == Health::leaving; }

}  // namespace

Primary::Primary(RegionId region, ReplicaSet set, Tails& tails, Surroundings& surroundings)
    : region_(region), set_(std::move(set)), tails_(tails), surroundings_(surroundings) {
  for (const NodeId node : set_.deposed)
    fenced_until_ = std::max(fenced_until_, surroundings_.end_of_lease_to(node));
  configure(set_);
}

// A learner may have been removed and added again in epochs that this node never saw, so it is asked anew.
void Primary::configure(const ReplicaSet& set) {
  set_ = set;
  has_proposed_ = is_closed_ = false;
  std::erase_if(followers_, [&](const auto& named) { return !has_node(set_.replicas, named.first); });
  for (const NodeId node : set_.replicas) {
    if (node == set_.primary) continue;
    Follower& follower = followers_[node];
    follower.is_joining = false;
    if (!is_in_sync(node))
      follower = {.is_asked = follower.is_asked, .failing_since = follower.failing_since};
  }
}

void Primary::hear(NodeId follower, uint32_t epoch, const FollowerReport& report) {
  const auto found = followers_.find(follower);
  if (found == followers_.end()) return;
  Follower& state = found->second;
  const Clock::time_point now = surroundings_.now();
  state.is_asked = false;
  if (report.kind != FollowerReport::Kind::busy) state.awaited_since.reset();
  if (report.kind == FollowerReport::Kind::busy) {
    state.ask_at = now + pause_when_busy;
  } else if (report.kind == FollowerReport::Kind::failed) {
    state.ask_at = now + pause_after_failure;
    if (!state.failing_since) state.failing_since = now;
  } else if (epoch == set_.epoch || is_in_sync(follower)) {
    const auto at = report.kind == FollowerReport::Kind::at ? std::optional(report.stamp) : std::nullopt;
    if ((state.has_answered && at != state.at) || at == end()) state.failing_since.reset();
    state.has_answered = true;
    state.at = at;
    state.is_stranded = false;
  }
}

Primary::Orders Primary::step(bool is_idle) {
  Orders orders;
  for (auto& [node, follower] : followers_) tend(node, follower, orders);
  try_to_begin();
  count_acknowledgements();
  heir_ = choose_heir();
  if (!has_proposed_) orders.proposal = next_set(is_idle);
  has_proposed_ |= orders.proposal.has_value();
  return orders;
}

bool Primary::has_lease() const {
  return takes_reads() && std::ranges::all_of(followers_, [&](const auto& named) {
           return !counts(named.first, named.second) || surroundings_.has_lease_from(named.first);
         });
}

bool Primary::is_restless() const {
  const Stamp last = end();
  return !has_begun_ || std::ranges::any_of(followers_, [&](const auto& named) {
    const auto& [node, follower] = named;
    return !follower.is_asked && (follower.at != last || !is_in_sync(node)) &&
           is_reachable(surroundings_.health(node));
  });
}

bool Primary::is_unfit(NodeId node, const Follower& follower) const {
  return !is_reachable(surroundings_.health(node)) || follower.is_stranded ||
         (follower.awaited_since && surroundings_.now() - *follower.awaited_since > patience_with_delays) ||
         (follower.failing_since && surroundings_.now() - *follower.failing_since > patience_with_failures);
}

void Primary::tend(NodeId node, Follower& follower, Orders& orders) {
  if (follower.is_asked || surroundings_.now() < follower.ask_at || !is_reachable(surroundings_.health(node)))
    return;
  // A new process may have found its copy damaged.
  const uint64_t incarnation = surroundings_.incarnation(node);
  follower.has_answered &= std::exchange(follower.incarnation, incarnation) == incarnation;
  if (!follower.has_answered) {
    follower.is_asked = true;
    if (!follower.awaited_since) follower.awaited_since = surroundings_.now();
    return orders.shipments.push_back({node});
  }
  // Until it has begun, this may not be the history that lasts.
  if (!has_begun_ && !is_in_sync(node)) return;
  std::optional<Tails::Stretch> stretch = follower.at ? tails_.after(region_, *follower.at) : std::nullopt;
  follower.is_stranded = !stretch;
  if (!stretch) {
    follower.is_asked = !counts(node, follower) && surroundings_.begin_copy();
    if (follower.is_asked) orders.copies.push_back(node);
    return;
  }
  follower.is_joining |= stretch->reaches_end && !is_in_sync(node) && !is_unfit(node, follower);
  follower.is_asked = !stretch->records.empty();
  if (follower.is_asked && stretch->is_plain && !follower.awaited_since)
    follower.awaited_since = surroundings_.now();
  if (follower.is_asked) orders.shipments.push_back({node, *follower.at, std::move(*stretch)});
}

void Primary::try_to_begin() {
  if (has_begun_ || is_closed_ || surroundings_.now() < fenced_until_) return;
  const Stamp last = end();
  has_begun_ = std::ranges::all_of(
      followers_, [&](const auto& named) { return !is_in_sync(named.first) || named.second.at == last; });
}

void Primary::count_acknowledgements() {
  if (!has_begun_) return;
  uint64_t by_those_that_count = end().position;
  uint64_t by_all = by_those_that_count;
  for (const auto& [node, follower] : followers_) {
    const uint64_t position = follower.at && !follower.is_stranded ? follower.at->position : 0;
    if (counts(node, follower)) by_those_that_count = std::min(by_those_that_count, position);
    by_all = std::min(by_all, position);
  }
  committed_ = std::max(committed_, by_those_that_count);
  released_ = std::min(committed_, by_all);
  tails_.release(region_, released_);
}

bool Primary::drops_out() const {
  return set_.in_sync.size() > least_replicas && surroundings_.has_failing_disk();
}

NodeId Primary::choose_heir() const {
  const auto is_able = [&](NodeId node) {
    return node != set_.primary && is_in_sync(node) && surroundings_.health(node) == Health::well;
  };
  const bool is_asked = set_.successor != 0 && is_able(set_.successor);
  if (!is_asked && !drops_out() && surroundings_.health(set_.primary) != Health::leaving) return 0;
  if (!surroundings_.reaches_coordinator()) return 0;
  if (is_asked) return set_.successor;
  for (size_t step = 0; step < set_.in_sync.size(); ++step) {
    if (const NodeId node = set_.in_sync[(region_ + step) % set_.in_sync.size()]; is_able(node)) return node;
  }
  return 0;
}

// One that is ahead of this node; or, if this node alone is cut off from the others, one of them.
NodeId Primary::better_primary() const {
  std::vector<NodeId> silent;
  for (const auto& [node, follower] : followers_) {
    if (!is_in_sync(node)) continue;
    const Health health = surroundings_.health(node);
    if (is_reachable(health) && !has_begun_ && follower.at && follower.at->position > end().position)
      return node;
    if (health == Health::silent) silent.push_back(node);
  }
  const bool is_cut_off = silent.size() >= least_replicas && silent.size() + 1 == set_.in_sync.size();
  return is_cut_off ? silent[region_ % silent.size()] : 0;
}

std::optional<ReplicaSet> Primary::next_set(bool is_idle) {
  const NodeId better = better_primary();
  const bool hands_over = heir_ != 0 && has_begun_ && is_idle && committed_ == end().position;
  const auto is_due = [&](const auto& named) {
    const auto& [node, follower] = named;
    if (!counts(node, follower)) return false;
    return is_unfit(node, follower) ||
           (follower.is_joining && follower.at && follower.at->position >= committed_);
  };
  if (better == 0 && !hands_over && std::ranges::none_of(followers_, is_due)) return std::nullopt;
  if (!surroundings_.reaches_coordinator()) {
    // A learner that has not been proposed need not hold up the others.
    for (auto& [node, follower] : followers_) follower.is_joining &= !is_unfit(node, follower);
    return std::nullopt;
  }

  ReplicaSet next = set_;
  if (surroundings_.now() >= fenced_until_) next.deposed.clear();
  if (better != 0 || hands_over) {
    const NodeId node = better != 0 ? better : heir_;
    next.appoint(node, surroundings_.incarnation(node));
    if (hands_over && drops_out()) next.remove_in_sync(set_.primary);
    is_closed_ = true;
    return next.raised();
  }
  for (const auto& named : followers_) {
    if (!is_due(named)) continue;
    is_unfit(named.first, named.second) ? next.remove_in_sync(named.first) : next.add_in_sync(named.first);
  }
  return next.raised();
}

}  // namespace rowmill::storage
