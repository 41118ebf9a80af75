#include "actors/cluster/survey.hpp"

#include <fmt/format.h>

#include <set>

#include "actors/cluster/reads.hpp"
#include "actors/cluster/remote_pin.hpp"

namespace rowmill::cluster {
namespace {

struct RegionSizes {
  std::map<RegionId, wire::RegionInfo> regions;  // those that the node has
  ROWMILL_MESSAGE("region_sizes", regions)
};

struct MeasureRegions {
  using Reply = RegionSizes;
  std::vector<RegionId> regions;
  ROWMILL_MESSAGE("measure_regions", regions)
};

struct FlushReplica {
  using Reply = wire::Done;
  RegionId region = 0;
  bool compact = false;
  ROWMILL_MESSAGE("flush_replica", region, compact)
};

using Replica = std::pair<RegionId, NodeId>;

RegionSizes measure(storage::Store& store, const MeasureRegions& asked) {
  RegionSizes sizes;
  for (const RegionId region : asked.regions) {
    storage::attempt([&] {
      const auto [segments, segment_bytes, memtable_bytes] = store.stats(region);
      sizes.regions[region] = {region, {}, segments, segment_bytes, memtable_bytes};
    });
  }
  return sizes;
}

std::vector<std::string> names_of(const View& view, const std::vector<NodeId>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId node : nodes) names.push_back(view.name_of(node));
  std::ranges::sort(names);
  return names;
}

// Asks the first of each region's primary and other in-sync replicas that is not `slow`, and adds to that.
void add_sizes(Cluster& cluster, const View& view, std::span<const catalog::TablePtr> tables,
               std::chrono::milliseconds patience, std::set<NodeId>& slow, RegionSizes& sizes) {
  std::map<NodeId, MeasureRegions> questions;
  for (const catalog::TablePtr& table : tables) {
    for (const RegionId region : table->region_ids()) {
      const Placement* placement = view.placement(region);
      if (placement == nullptr || placement->set.in_sync.empty() || sizes.regions.contains(region)) continue;
      const auto rank = [&](NodeId node) {
        return std::tuple(!view.is_up(node), slow.contains(node), node != placement->set.primary);
      };
      questions[std::ranges::min(placement->set.in_sync, {}, rank)].regions.push_back(region);
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::map<NodeId, std::future<Outcome<RegionSizes>>> answers;
  for (const auto& [node, question] : questions) answers[node] = cluster.peers().send(node, question);
  for (auto& [node, answer] : answers) {
    if (answer.wait_until(deadline) == std::future_status::ready)
      sizes.regions.merge(answer.get().reply.regions);
    if (!sizes.regions.contains(questions.at(node).regions.front())) slow.insert(node);
  }
}

// Clients describe a table to learn its types, so a node that hangs must not hold this up for long.
RegionSizes measure_tables(Cluster& cluster, const View& view, std::span<const catalog::TablePtr> tables) {
  using namespace std::chrono_literals;
  RegionSizes sizes;
  std::set<NodeId> slow;
  for (const auto patience : {500ms, 10'000ms}) add_sizes(cluster, view, tables, patience, slow, sizes);
  return sizes;
}

std::set<Replica> replicas_up(const View& view, const catalog::Table& table) {
  std::set<Replica> replicas;
  for (const RegionId region : table.region_ids()) {
    primary_of(view, table, region);
    for (const NodeId node : view.placement(region)->set.in_sync) {
      if (view.is_up(node)) replicas.emplace(region, node);
    }
  }
  return replicas;
}

}  // namespace

void serve_surveys(Cluster& cluster, std::function<std::vector<std::string>()> check) {
  storage::Store& store = cluster.store();
  Peers& peers = cluster.peers();
  peers.serve_blocking<MeasureRegions>(
      [&store](const MeasureRegions& asked, NodeId /*asker*/) { return measure(store, asked); });
  peers.serve<FlushReplica>([&store](const FlushReplica& asked, const Answer& answer) {
    const auto done = [answer](const std::optional<Error>& failure) {
      failure ? answer.fail(*failure) : answer.send(wire::Done{});
    };
    asked.compact ? store.compact(asked.region, done) : store.flush(asked.region, done);
  });
  peers.serve_blocking<wire::CheckStore>(
      [check = std::move(check)](wire::CheckStore /*asked*/, NodeId /*asker*/) {
        return wire::Faults{check()};
      });
}

std::vector<wire::TableInfo> describe_tables(Cluster& cluster, const View& view,
                                             std::span<const catalog::TablePtr> tables) {
  RegionSizes sizes = measure_tables(cluster, view, tables);
  std::vector<wire::TableInfo> infos;
  for (const catalog::TablePtr& table : tables) {
    wire::TableInfo& info = infos.emplace_back(wire::TableInfo{table->name, table->enabled, table->schema});
    for (const auto& [id, range] : table->regions) {
      wire::RegionInfo& region = info.regions.emplace_back(sizes.regions[id]);
      region.id = id;
      region.range = range;
      const Placement* placement = view.placement(id);
      if (placement == nullptr) continue;
      if (placement->set.primary != 0) region.primary = view.name_of(placement->set.primary);
      region.in_sync = names_of(view, placement->set.in_sync);
      region.replicas = names_of(view, placement->set.replicas);
    }
  }
  return infos;
}

void flush_table(Cluster& cluster, std::string_view name, bool compact, const actors::Progress& progress) {
  std::set<Replica> finished;
  cluster.persist([&](const ViewPtr& view) {
    const catalog::TablePtr table = table_named(cluster, *view, name);
    table->check_enabled();
    const std::set<Replica> replicas = replicas_up(*view, *table);
    std::map<Replica, std::future<Outcome<wire::Done>>> answers;
    for (const Replica& replica : replicas) {
      if (!finished.contains(replica))
        answers[replica] = cluster.peers().send(replica.second, FlushReplica{replica.first, compact});
    }
    size_t done = replicas.size() - answers.size();
    std::optional<Error> failure;
    for (auto& [replica, answer] : answers) {
      const auto& [region, node] = replica;
      if (const std::optional<Error> error = answer.get().failure) {
        // A node that does not have the region has yet to make it, or has just given it up.
        const ErrorCode code = error->code() == ErrorCode::not_found ? ErrorCode::unavailable : error->code();
        failure = Error(code, error->what()).within(view->name_of(node));
        if (code != ErrorCode::unavailable) break;
      } else {
        finished.insert(replica);
        if (++done < replicas.size()) progress(done, replicas.size());
      }
    }
    if (failure) throw Error(*failure);
  });
}

std::vector<std::string> check_nodes(Cluster& cluster) {
  const ViewPtr view = cluster.mirror().refresh();
  std::set<NodeId> nodes;
  for (const auto& [node, presence] : view->up) nodes.insert(node);
  for (const auto& [region, placement] : view->placements)
    nodes.insert(placement->set.replicas.begin(), placement->set.replicas.end());
  std::map<NodeId, std::future<Outcome<wire::Faults>>> answers;
  for (const NodeId node : nodes) answers[node] = cluster.peers().send(node, wire::CheckStore{});

  std::vector<std::string> faults;
  std::vector<std::string> unchecked;
  for (auto& [node, answer] : answers) {
    const Outcome<wire::Faults> outcome = answer.get();
    if (outcome.failure)
      unchecked.push_back(fmt::format("{} ({})", view->name_of(node), outcome.failure->what()));
    for (const std::string& fault : outcome.reply.faults)
      faults.push_back(view->name_of(node) + ": " + fault);
  }
  if (faults.empty() && !unchecked.empty()) {
    throw Error(ErrorCode::failed, fmt::format("cannot check {}; no damage was found on the other nodes",
                                               fmt::join(unchecked, ", ")));
  }
  std::ranges::sort(faults);
  return faults;
}

}  // namespace rowmill::cluster
