#include "actors/cluster/overseer.hpp"

#include <fmt/format.h>

#include "actors/cluster/placing.hpp"
#include "actors/cluster/swaps.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::cluster {

namespace {

// A node that is down goes once it has been emptied, or when a new one has its address.
bool has_gone(const View& view, NodeId node, const Member& member) {
  if (view.is_up(node)) return false;
  const auto has_replica = [&](const auto& named) { return has_node(named.second->set.replicas, node); };
  const auto has_its_address = [&](const auto& named) { return view.name_of(named.first) == member.address; };
  return (member.draining && std::ranges::none_of(view.placements, has_replica)) ||
         std::ranges::any_of(view.up, has_its_address);
}

std::vector<Swap> leftovers(const View& view) {
  std::vector<Swap> swaps;
  const auto remove = [&](std::string_view kind, uint64_t id) -> Swap& {
    return swaps.emplace_back(Swap::of(view, key_of(kind, id), std::nullopt));
  };
  for (const auto& [node, member] : view.members) {
    if (has_gone(view, node, member)) remove("member", node).expected[key_of("up", node)] = std::nullopt;
  }
  for (const auto& [commit, pending] : view.commits) {
    if (!view.is_up(pending.node, pending.incarnation)) remove("commit", commit);
  }
  for (const auto& [table, record] : view.records) {
    if (record->draft_of != 0 && !view.commits.contains(record->draft_of)) remove("table", table);
  }
  for (const auto& [region, placement] : view.placements) {
    if (!view.records.contains(placement->table)) remove("region", region);
  }
  return swaps;
}

}  // namespace

Overseer::Overseer(Cluster& cluster, std::chrono::seconds rebuild_after)
    : cluster_(cluster),
      rebuild_after_(rebuild_after),
      routine_(std::chrono::milliseconds(500), [this] { make_round(); }) {
  cluster.mirror().listen(
      [this](const ViewPtr& /*view*/, std::span<const RegionId> /*changed*/) { routine_.wake(); });
}

void Overseer::make_round() {
  const ViewPtr view = cluster_.mirror().view();
  const std::set<NodeId> lost = lost_nodes(*view);
  last_view_ = view;
  if (view->master() != cluster_.self() || cluster_.trouble()) return;
  std::vector<Swap> swaps;
  size_t failovers = 0;
  for (const auto& [region, set] : plan_changes(*view, lost)) {
    swaps.push_back(Swap::of(*view, region, set));
    failovers += set.term == set.epoch ? 1 : 0;
  }
  std::ranges::move(leftovers(*view), std::back_inserter(swaps));
  with_context("the master cannot change the placement", [&] { swap_each(cluster_.mirror(), swaps); });
  if (failovers > 0) actors::log_info(fmt::format("appointed primaries for {} regions", failovers));
}

std::set<NodeId> Overseer::lost_nodes(const View& view) {
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(down_since_, [&](const auto& node) {
    return view.is_up(node.first) || !view.members.contains(node.first);
  });
  std::set<NodeId> lost;
  for (const auto& [node, member] : view.members) {
    if (view.is_up(node)) continue;
    const auto [since, is_new] = down_since_.try_emplace(node, now);
    if (is_new && last_view_ && last_view_->is_up(node))
      actors::log_info("node " + member.address + " is down");
    if (now - since->second >= rebuild_after_) lost.insert(node);
  }
  return lost;
}

}  // namespace rowmill::cluster
