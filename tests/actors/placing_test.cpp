#include "actors/cluster/placing.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

namespace rowmill::cluster {
namespace {

using storage::ReplicaSet;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

// The master's plans, with primaries that do what they would. A copy takes some rounds.
class PlacingTest : public testing::Test {
 protected:
  void start(NodeId node) {
    view.members.try_emplace(node, Member{std::to_string(node)});
    view.up[node] = {.incarnation = ++incarnations};
    lost.erase(node);
  }
  void create(size_t regions) {
    view.records[1] = std::make_shared<TableRecord>();
    for (const ReplicaSet& set : place_new_regions(view, regions)) put(view.placements.size() + 1, set);
  }
  void put(RegionId region, const ReplicaSet& set) {
    view.placements[region] = std::make_shared<Placement>(Placement{.table = 1, .set = set});
  }
  const ReplicaSet& set_of(RegionId region) const { return view.placement(region)->set; }

  ReplicaSet as_its_primary_would(ReplicaSet set, bool copies_end) {
    if (!view.is_up(set.primary, set.incarnation)) return set;
    for (const NodeId node : set.replicas) {
      if (view.is_up(node) && !has_node(set.in_sync, node)) {
        if (!copies_end) continue;
        ++copies;
      }
      view.is_up(node) ? set.add_in_sync(node) : set.remove_in_sync(node);
    }
    if (set.successor != 0) set.appoint(set.successor, view.up.at(set.successor).incarnation);
    return set;
  }

  void settle() {
    for (int round = 0; round < 600; ++round) {
      const std::map<RegionId, ReplicaSet> changes = plan_changes(view, lost);
      bool is_still = changes.empty() && round % 3 == 2;
      for (const auto& [region, set] : changes) {
        ASSERT_TRUE(has_node(set.in_sync, set.primary));
        for (const NodeId node : set.in_sync)
          ASSERT_TRUE(has_node(set_of(region).in_sync, node) || node == set_of(region).fallback);
        for (const NodeId node : set_of(region).replicas) {
          const bool is_learning = view.takes_work(node) && !has_node(set_of(region).in_sync, node);
          ASSERT_TRUE(!is_learning || has_node(set.replicas, node));
        }
        put(region, set);
      }
      for (RegionId region = 1; region <= view.placements.size(); ++region) {
        const ReplicaSet next = as_its_primary_would(set_of(region), round % 3 == 2);
        is_still &= next == set_of(region);
        if (next != set_of(region)) put(region, next.raised());
      }
      if (is_still) return;
    }
    FAIL() << "the plans do not come to rest";
  }

  // Of the nodes that take work: how many more the fullest has than the emptiest.
  size_t spread(bool of_primaries) const {
    std::vector<size_t> counts;
    for (const auto& [node, presence] : view.up) {
      const auto has = [&, id = node](const auto& named) {
        return of_primaries ? named.second->set.primary == id : has_node(named.second->set.replicas, id);
      };
      if (view.takes_work(node))
        counts.push_back(static_cast<size_t>(std::ranges::count_if(view.placements, has)));
    }
    return std::ranges::max(counts) - std::ranges::min(counts);
  }

  View view;
  std::set<NodeId> lost;
  uint64_t incarnations = 0;
  size_t copies = 0;
};

TEST_F(PlacingTest, ANewNodeGetsItsShareAndNoMore) {
  for (const NodeId node : {1, 2, 3}) start(node);
  create(100);
  start(4);
  settle();
  EXPECT_EQ(spread(false), 0);
  EXPECT_LE(spread(true), 1);
  EXPECT_EQ(copies, 75);
}

TEST_F(PlacingTest, ANodeThatIsSoonBackIsNotReplaced) {
  for (const NodeId node : {1, 2, 3, 4}) start(node);
  create(1);
  view.up.erase(1);
  settle();
  EXPECT_THAT(set_of(1).in_sync, UnorderedElementsAre(2, 3));
  EXPECT_THAT(set_of(1).deposed, ElementsAre(1));
  lost.insert(1);
  settle();
  EXPECT_THAT(set_of(1).replicas, UnorderedElementsAre(2, 3, 4));
}

TEST_F(PlacingTest, TheLastCopyInSyncIsWaitedForUnlessItsNodeIsGivenUp) {
  for (const NodeId node : {1, 2}) start(node);
  create(1);
  view.up.erase(2);
  settle();
  view.up.erase(1);
  lost.insert(1);
  start(2);
  settle();
  EXPECT_THAT(set_of(1).in_sync, ElementsAre(1));
  view.members[1].draining = true;
  settle();
  EXPECT_EQ(set_of(1).primary, 2);
}

TEST_F(PlacingTest, AnyComingAndGoingEndsInBalance) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const NodeId node : {1, 2, 3}) start(node);
  create(60);
  for (int event = 0; event < 100 && !HasFailure(); ++event) {
    const NodeId node = 1 + random() % 7;
    const auto workers =
        std::ranges::count_if(view.up, [&](const auto& up) { return view.takes_work(up.first); });
    if (!view.takes_work(node) || workers == 3) {
      start(node);
      view.members[node].draining = false;
    } else if (random() % 2 == 0) {
      view.members[node].draining = true;
    } else {
      view.up.erase(node);
      lost.insert(node);
    }
    SCOPED_TRACE(fmt::format("event {}", event));
    settle();
    for (const auto& [region, placement] : view.placements) {
      ASSERT_EQ(placement->set.replicas.size(), 3);
      for (const NodeId holder : placement->set.replicas) ASSERT_TRUE(view.takes_work(holder));
    }
    EXPECT_LE(spread(false), 1);
    EXPECT_LE(spread(true), 3);
  }
}

}  // namespace
}  // namespace rowmill::cluster
