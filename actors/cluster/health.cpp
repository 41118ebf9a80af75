#include "actors/cluster/health.hpp"

#include <fmt/format.h>

#include <set>

#include "actors/cluster/remote_pin.hpp"

namespace rowmill::cluster {
namespace {

std::set<NodeId> nodes_that_answer(Cluster& cluster, const View& view) {
  std::map<NodeId, std::future<Outcome<wire::Done>>> answers;
  for (const auto& [node, presence] : view.up) {
    if (!cluster.peers().is_silent(node)) answers[node] = cluster.peers().send(node, DropPin{});  // of none
  }
  std::set<NodeId> nodes;
  for (auto& [node, answer] : answers) {
    if (!answer.get().failure) nodes.insert(node);
  }
  return nodes;
}

// One for each address: a node that came back with an empty disk is a member twice.
std::map<std::string, NodeId> staying_nodes(const View& view) {
  std::map<std::string, NodeId> nodes;
  for (const auto& [node, member] : view.members) {
    if (!member.draining) nodes[member.address] = node;
  }
  return nodes;
}

class Examination {
 public:
  Examination(Cluster& cluster, ViewPtr view)
      : cluster_(cluster),
        view_(std::move(view)),
        answering_(nodes_that_answer(cluster, *view_)),
        wanted_(std::clamp(staying_nodes(*view_).size(), storage::least_replicas, storage::wanted_replicas)) {
  }

  std::vector<wire::NodeInfo> nodes() const {
    std::map<NodeId, wire::NodeInfo> infos;
    const NodeId master = view_->master();
    for (const auto& [node, member] : view_->members)
      infos[node] = {member.address, state_of(node), node == master, member.draining};
    for (const auto& [region, placement] : view_->placements) {
      for (const NodeId node : placement->set.replicas) {
        const auto info = infos.find(node);
        if (info == infos.end()) continue;
        ++info->second.regions;
        info->second.primaries += node == placement->set.primary ? 1 : 0;
      }
    }
    std::vector<wire::NodeInfo> sorted;
    sorted.reserve(infos.size());
    for (auto& [node, info] : infos) sorted.push_back(std::move(info));
    std::ranges::stable_sort(sorted, {}, &wire::NodeInfo::address);
    return sorted;
  }

  std::vector<wire::RegionTrouble> troubles() const {
    std::vector<wire::RegionTrouble> found;
    for (const auto& [name, table] : view_->tables) {
      for (const RegionId region : table->region_ids()) {
        const storage::ReplicaSet& set = view_->placement(region)->set;
        const auto in_sync =
            std::ranges::count_if(set.in_sync, [&](NodeId node) { return answering_.contains(node); });
        const wire::RegionTrouble state{
            name, region, answering_.contains(set.primary) && view_->is_up(set.primary, set.incarnation),
            static_cast<uint64_t>(in_sync), wanted_};
        if (!state.has_primary || state.in_sync < state.wanted) found.push_back(state);
      }
    }
    return found;
  }

  // Empty if there is none.
  std::string first_problem(const wire::ClusterStatus& status) const {
    if (!status.etcd_problem.empty()) return status.etcd_problem;
    size_t working = 0;
    for (const wire::NodeInfo& node : status.nodes) {
      if (node.state != "up" && node.state != "down")
        return fmt::format("{} is {}", node.address, node.state);
      working += node.state == "up" && !node.draining ? 1 : 0;
    }
    if (working < wanted_) return fmt::format("{} of the {} nodes that are needed are up", working, wanted_);
    if (!status.troubles.empty())
      return fmt::format("{} of the regions lack a primary or a replica", status.troubles.size());
    const auto moving = std::ranges::count_if(view_->placements, [&](const auto& entry) {
      const storage::ReplicaSet& set = entry.second->set;
      return !std::ranges::all_of(set.replicas, [&](NodeId node) {
        return storage::has_node(set.in_sync, node) && answering_.contains(node);
      });
    });
    if (moving != 0) return fmt::format("{} of the regions are on their way to another node", moving);
    const std::optional<Error> failure = storage::attempt([&] {
      for (const auto& [name, table] : view_->tables)
        pin_primaries(cluster_, *view_, *table, table->region_ids());
    });
    return failure ? failure->what() : "";
  }

 private:
  std::string state_of(NodeId node) const {
    if (!view_->is_up(node)) return "down";
    if (!answering_.contains(node)) return "silent";
    return view_->up.at(node).leaving ? "leaving" : "up";
  }

  Cluster& cluster_;
  ViewPtr view_;
  std::set<NodeId> answering_;
  size_t wanted_;
};

// Two other nodes that stay are part of the swap, so that drains at the same time cannot leave fewer.
bool try_to_set_draining(Mirror& mirror, const wire::DrainNode& request) {
  const ViewPtr view = mirror.refresh();
  Coordinator::Entries expected;
  Coordinator::Entries changes;
  const auto expect = [&](NodeId node) {
    expected[key_of("member", node)] = view->stored(key_of("member", node));
  };
  for (auto [node, member] : view->members) {
    if (member.address != request.node) continue;
    member.draining = !request.cancel;
    expect(node);
    changes[key_of("member", node)] = value_of(member);
  }
  if (changes.empty())
    throw Error(ErrorCode::not_found,
                "no node " + quote(request.node) + "; `rowmill status` shows the nodes");
  if (!request.cancel) {
    std::map<std::string, NodeId> others = staying_nodes(*view);
    others.erase(request.node);
    if (others.size() < storage::least_replicas) {
      throw Error(
          ErrorCode::conflict,
          fmt::format("cannot drain {}: writes need {} other nodes, and {} would be left; add a node first",
                      request.node, storage::least_replicas, others.size()));
    }
    expect(others.begin()->second);
    expect(others.rbegin()->second);
  }
  return mirror.swap(expected, changes);
}

}  // namespace

wire::ClusterStatus cluster_status(Cluster& cluster) {
  std::optional<Error> trouble = cluster.trouble();
  if (!trouble) trouble = storage::attempt([&] { cluster.mirror().refresh(); });
  const Examination examination(cluster, cluster.mirror().view());
  wire::ClusterStatus status{examination.nodes(), examination.troubles(), trouble ? trouble->what() : ""};
  status.problem = examination.first_problem(status);
  return status;
}

void set_draining(Cluster& cluster, const wire::DrainNode& request) {
  while (!try_to_set_draining(cluster.mirror(), request)) continue;
  cluster.spread_view();
}

}  // namespace rowmill::cluster
