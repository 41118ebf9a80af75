#include "actors/cluster/keeper.hpp"

#include "actors/cluster/gather.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;

// A copy or a worker may still be writing when its commit ends.
constexpr std::chrono::seconds sweep_delays[] = {0s, 3s, 60s};

}  // namespace

Keeper::Keeper(Cluster& cluster, Claims& claims, DiskWatch& disk)
    : cluster_(cluster),
      replicas_(cluster.store().replicas()),
      claims_(claims),
      disk_(disk),
      routine_(100ms, [this] { make_round(); }) {
  cluster.mirror().listen([this](const ViewPtr& view, std::span<const RegionId> /*changed*/) {
    const std::lock_guard lock(mutex_);
    for (const auto& [commit, pending] : view->commits) commits_.insert(commit);
    routine_.wake();
  });
}

void Keeper::make_round() {
  const ViewPtr view = cluster_.mirror().view();
  sweep_commits(*view);
  if (view == kept_view_) return;
  const auto is_ours = [&](const View& in, RegionId region) {
    const Placement* placement = in.placement(region);
    return placement != nullptr && has_node(placement->set.replicas, cluster_.self());
  };

  std::vector<Chore> chores;
  std::vector<Claims::Claim> claims;
  bool is_whole = true;
  const auto claim = [&](RegionId region) {
    const bool is_claimed = claims.emplace_back(claims_.try_claim(region)) != nullptr;
    is_whole &= is_claimed;
    return is_claimed;
  };
  for (const storage::RegionHead& listed : replicas_.heads()) {
    const RegionId region = listed.id;
    if (is_ours(*view, region) || !claim(region)) continue;
    // It may have changed, or been given to this node anew, before the claim.
    const ViewPtr latest = cluster_.mirror().view();
    if (is_ours(*latest, region)) continue;
    if (const std::optional<storage::Split> halves = split_of(*latest, listed)) {
      chores.emplace_back([this, region, halves](storage::Completion done) {
        replicas_.split(region, *halves, std::move(done));
      });
    } else {
      chores.emplace_back(
          [this, region](storage::Completion done) { replicas_.drop(region, std::move(done)); });
    }
  }
  for (const auto& [region, placement] : view->placements) {
    if (placement->parent != 0 || !has_node(placement->set.in_sync, cluster_.self()) ||
        replicas_.standing(region) || !claim(region) || replicas_.standing(region)) {
      continue;
    }
    chores.emplace_back([this, id = region, range = placement->range](storage::Completion done) {
      replicas_.create(id, range, std::move(done));
    });
  }
  await_completion([&](storage::Completion done) {
    const storage::Completion part =
        after_all(chores.size(), [this, done = std::move(done)](const std::optional<Error>& failure) {
          disk_.hear(failure);
          done(failure);
        });
    for (const Chore& chore : chores) chore(part);
  });
  if (is_whole && chores.empty()) kept_view_ = view;
  if (!chores.empty()) routine_.wake();
}

// A replica that has exactly what its region had when it was split cuts that in two, and needs no copy.
std::optional<storage::Split> Keeper::split_of(const View& view, const storage::RegionHead& head) const {
  const auto half =
      std::ranges::find(view.placements, head.id, [](const auto& named) { return named.second->parent; });
  if (half == view.placements.end()) return std::nullopt;
  const Placement& placement = *half->second;
  if (replicas_.tails().end(head.id) != storage::Stamp{placement.parent_epoch, placement.parent_position} ||
      replicas_.standing(half->first) || replicas_.standing(placement.sibling)) {
    return std::nullopt;
  }
  if (placement.range.start == head.range.start)
    return storage::Split{placement.range.stop, half->first, placement.sibling};
  return storage::Split{placement.range.start, placement.sibling, half->first};
}

void Keeper::sweep_commits(const View& view) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  if (cluster_.mirror().view().get() != &view) return;
  std::erase_if(commits_, [&](uint64_t commit) {
    if (view.commits.contains(commit)) return false;
    for (const std::chrono::seconds delay : sweep_delays) sweeps_.emplace(now + delay, commit);
    return true;
  });
  for (; !sweeps_.empty() && sweeps_.begin()->first <= now; sweeps_.erase(sweeps_.begin()))
    replicas_.discard(sweeps_.begin()->second);
}

}  // namespace rowmill::cluster
