#include "actors/cluster/placing.hpp"

namespace rowmill::cluster {

namespace {

using storage::least_replicas;
using storage::ReplicaSet;
using storage::wanted_replicas;
using Nodes = std::vector<NodeId>;

constexpr size_t moves_at_a_time = 32;

// Counts what each node holds and leads, and keeps count as it plans.
class Planner {
 public:
  Planner(const View& view, std::set<NodeId> lost) : view_(view), lost_(std::move(lost)) {
    for (const auto& [node, presence] : view.up) {
      if (view.takes_work(node)) workers_.push_back(node);
    }
    is_calm_ = std::ranges::all_of(view.members, [&](const auto& member) {
      return view.takes_work(member.first) || !is_wanted(member.first);
    });
    for (const auto& [region, placement] : view.placements) {
      const ReplicaSet& set = placement->set;
      for (const NodeId node : set.replicas) ++held_[node];
      ++led_[set.successor != 0 ? set.successor : set.primary];
      const auto is_learning = [&](NodeId node) { return view.is_up(node) && !has_node(set.in_sync, node); };
      is_calm_ &= set.replicas.size() <= wanted_replicas && std::ranges::none_of(set.replicas, is_learning);
    }
  }

  // Each table is spread by itself, so that its load is.
  std::vector<ReplicaSet> place_new(size_t count) {
    if (workers_.empty()) throw Error(ErrorCode::unavailable, "every node is draining or shutting down");
    std::ranges::sort(workers_, {}, [&](NodeId node) { return std::pair(held_[node], led_[node]); });
    const size_t copies = std::min(wanted_replicas, workers_.size());
    const std::span first_set(workers_.data(), copies);
    std::ranges::sort(first_set, {}, [&](NodeId node) { return led_[node]; });
    std::vector<ReplicaSet> sets(count, {.epoch = storage::lone_epoch});
    for (size_t index = 0; index < count; ++index) {
      ReplicaSet& set = sets[index];
      for (size_t copy = 0; copy < copies; ++copy)
        set.replicas.push_back(workers_[(index + copy) % workers_.size()]);
      set.in_sync = set.replicas;
      appoint(set, set.replicas.front());
      set = set.raised();
    }
    return sets;
  }

  ReplicaSet next(ReplicaSet set) {
    if (!view_.is_up(set.primary, set.incarnation)) {
      fail_over(set);
      return set;
    }
    if (set.successor != 0 && !(view_.takes_work(set.successor) && has_node(set.in_sync, set.successor)))
      set.successor = 0;
    trim(set);
    replenish(set);
    if (set.successor == 0) share_the_lead(set);
    if (is_calm_ && moves_ < moves_at_a_time) move(set);
    return set;
  }

 private:
  // Its copies are worth keeping, or waiting for.
  bool is_wanted(NodeId node) const { return !is_given_up(node) && !lost_.contains(node); }
  bool is_given_up(NodeId node) const {
    return !view_.members.contains(node) || view_.members.at(node).draining;
  }

  template <class Keep>
  static Nodes those_of(Nodes nodes, Keep keep) {
    std::erase_if(nodes, std::not_fn(keep));
    return nodes;
  }
  // 0 if there is none.
  static NodeId least(const Nodes& nodes, std::map<NodeId, size_t>& counts) {
    const auto found = std::ranges::min_element(nodes, {}, [&](NodeId node) { return counts[node]; });
    return found == nodes.end() ? 0 : *found;
  }
  NodeId best_addition(const ReplicaSet& set) {
    return least(those_of(workers_, [&](NodeId node) { return !has_node(set.replicas, node); }), held_);
  }
  NodeId best_successor(const ReplicaSet& set) {
    return least(
        those_of(set.in_sync, [&](NodeId node) { return node != set.primary && view_.takes_work(node); }),
        led_);
  }

  void appoint(ReplicaSet& set, NodeId node) {
    set.appoint(node, view_.up.at(node).incarnation);
    ++led_[node];
  }
  void add(ReplicaSet& set, NodeId node) {
    set.replicas.push_back(node);
    ++held_[node];
  }
  void remove(ReplicaSet& set, NodeId node) {
    set.remove_in_sync(node);
    std::erase(set.replicas, node);
    if (set.fallback == node) set.fallback = 0;
    --held_[node];
  }
  void ask_to_hand_over(ReplicaSet& set, NodeId successor) {
    set.successor = successor;
    --led_[set.primary];
    ++led_[successor];
  }

  // A primary that has merely started again keeps its regions.
  void fail_over(ReplicaSet& set) {
    const auto is_up = [&](NodeId node) { return view_.is_up(node); };
    NodeId heir = is_up(set.primary) ? set.primary : best_successor(set);
    if (heir == 0) heir = least(those_of(set.in_sync, is_up), led_);
    if (heir == 0 && is_given_up(set.primary) && is_up(set.fallback)) {
      heir = set.fallback;
      set.add_in_sync(heir);
    }
    if (heir == 0) return;
    if (!has_node(set.deposed, set.primary)) set.deposed.push_back(set.primary);
    for (const NodeId node : those_of(set.in_sync, std::not_fn(is_up))) set.remove_in_sync(node);
    --led_[set.primary];
    appoint(set, heir);
  }

  void trim(ReplicaSet& set) {
    const Nodes sound =
        those_of(set.in_sync, [&](NodeId node) { return is_wanted(node) && view_.is_up(node); });
    const size_t possible = std::clamp(workers_.size(), least_replicas, wanted_replicas);
    for (const NodeId node : Nodes(set.replicas)) {
      if (node == set.primary || (is_wanted(node) && view_.is_up(node))) continue;
      const bool holds_nothing_needed = !has_node(set.in_sync, node) && node != set.fallback;
      if (sound.size() >= wanted_replicas ||
          (is_given_up(node) && (sound.size() >= possible || holds_nothing_needed)))
        remove(set, node);
    }
    if (sound.size() <= wanted_replicas) return;
    // Of those that hold as much, the oldest replica goes, and the primary last.
    const NodeId fullest = *std::ranges::max_element(set.replicas, {}, [&](NodeId node) {
      return std::pair(has_node(sound, node) ? held_[node] : 0, node != set.primary);
    });
    if (fullest != set.primary) return remove(set, fullest);
    if (const NodeId successor = best_successor(set); set.successor == 0 && successor != 0)
      ask_to_hand_over(set, successor);
  }

  // A region that takes no writes does not wait for a node to come back.
  void replenish(ReplicaSet& set) {
    const size_t wanted = those_of(set.replicas, [&](NodeId node) { return is_wanted(node); }).size();
    const size_t up = those_of(set.replicas, [&](NodeId node) { return view_.is_up(node); }).size();
    const NodeId addition = best_addition(set);
    if (addition != 0 && (wanted < wanted_replicas || up < least_replicas)) add(set, addition);
  }

  void share_the_lead(ReplicaSet& set) {
    const NodeId successor = best_successor(set);
    if (successor != 0 && (is_given_up(set.primary) || led_[set.primary] >= led_[successor] + 2))
      ask_to_hand_over(set, successor);
  }

  // It adds a fourth replica; trim() removes one once that is in sync.
  void move(ReplicaSet& set) {
    const NodeId addition = best_addition(set);
    const NodeId fullest =
        *std::ranges::max_element(set.replicas, {}, [&](NodeId node) { return held_[node]; });
    if (addition == 0 || set.in_sync.size() != wanted_replicas || set.replicas.size() != wanted_replicas ||
        held_[fullest] < held_[addition] + 2) {
      return;
    }
    add(set, addition);
    --held_[fullest];
    ++moves_;
  }

  const View& view_;
  const std::set<NodeId> lost_;
  Nodes workers_;
  std::map<NodeId, size_t> held_;
  std::map<NodeId, size_t> led_;
  bool is_calm_ = true;  // no node is away, and nothing is being copied
  size_t moves_ = 0;
};

}  // namespace

std::vector<ReplicaSet> place_new_regions(const View& view, size_t count) {
  return Planner(view, {}).place_new(count);
}

std::map<RegionId, ReplicaSet> plan_changes(const View& view, const std::set<NodeId>& lost) {
  Planner planner(view, lost);
  std::map<RegionId, ReplicaSet> changes;
  for (const auto& [region, placement] : view.placements) {
    if (!view.records.contains(placement->table)) continue;
    if (const ReplicaSet next = planner.next(placement->set); next != placement->set)
      changes[region] = next.raised();
  }
  return changes;
}

}  // namespace rowmill::cluster
