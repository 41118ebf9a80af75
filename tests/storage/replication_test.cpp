// Primaries and real stores on fake disks, under seeded power cuts, lost messages and stale views.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "storage/replication/primary.hpp"
#include "storage/replication/replica_store.hpp"
#include "tests/storage/harness.hpp"

namespace rowmill::test {
namespace {

using namespace storage;  // NOLINT(google-build-using-namespace)
using Kind = FollowerReport::Kind;

constexpr RegionId region = 7;
const Schema schema{{{.name = "f"}}};

void await(const std::function<void(Completion)>& start) {
  std::promise<std::optional<Error>> outcome;
  start([&](std::optional<Error> failure) { outcome.set_value(std::move(failure)); });
  if (const std::optional<Error> failure = outcome.get_future().get()) throw Error(*failure);
}

class Simulation final : public Primary::Surroundings {
 public:
  explicit Simulation(uint64_t seed) : random_(seed) {
    history_.push_back({.epoch = 2, .term = 2, .primary = 1, .in_sync = {1, 2, 3}, .replicas = {1, 2, 3}});
    for (const NodeId id : history_[0].replicas) {
      Node& node = nodes_[id];
      node.open(tail_bytes_);
      await([&](Completion done) { node.replicas().create(region, {}, std::move(done)); });
      await([&](Completion done) { node.replicas().advance(region, 1, schema, 0, 0, std::move(done)); });
    }
  }

  void act(bool with_faults) {
    now_ += std::chrono::milliseconds(20);
    const NodeId id = 1 + below(3);
    Node& node = nodes_[id];
    const uint64_t choice = below(100);
    if (choice < 20 && with_faults) write(node);
    if (choice >= 20 && choice < 75) deliver(with_faults && below(20) == 0);
    if (choice >= 75 && choice < 96) node.view = std::min(node.view + 1, history_.size() - 1);
    if (choice == 96) await([&](Completion done) { node.store->compact(region, std::move(done)); });
    if (choice == 97 && with_faults) cut_power(node);
    if (choice >= 98) fail_over(id, with_faults);
    for (auto& [each, other] : nodes_) step(each, other);
  }

  // A write that was acknowledged is on every replica that could take over.
  void expect_no_loss() {
    for (const NodeId id : history_.back().in_sync) {
      const Rows rows = nodes_[id].read();
      for (const std::string& row : acknowledged_)
        ASSERT_TRUE(rows.contains(row)) << row << " on node " << id;
    }
  }

  void expect_recovery() {
    EXPECT_EQ(history_.back().in_sync.size(), 3);
    for (auto& [id, node] : nodes_) EXPECT_EQ(node.read(), nodes_[1].read()) << "node " << id;
  }

  size_t acknowledged() const { return acknowledged_.size(); }
  size_t copies = 0;
  size_t hand_overs = 0;

 private:
  struct Node {
    void open(size_t tail_bytes) {
      store = std::make_unique<Store>(*disk, store_folder, StoreOptions{.tail_bytes = tail_bytes});
    }
    ReplicaStore replicas() const { return store->replicas(); }
    Rows read() const {
      return Harness::read(std::make_shared<TableSnapshot>(schema, 0, store->snapshot({&region, 1})));
    }

    std::unique_ptr<FakeEnvironment> disk = std::make_unique<FakeEnvironment>();
    std::unique_ptr<Store> store;
    uint64_t incarnation = 0;
    size_t view = 0;
    std::shared_ptr<Primary> primary;
    std::deque<std::pair<uint64_t, std::string>> unacknowledged;
  };
  // Told whether it is lost.
  using Message = std::function<void(bool)>;

  Primary::Clock::time_point now() const override { return now_; }
  Health health(NodeId /*node*/) const override { return Health::well; }
  uint64_t incarnation(NodeId node) const override { return nodes_.at(node).incarnation; }
  bool has_failing_disk() const override { return false; }
  bool reaches_coordinator() const override { return true; }
  bool has_lease_from(NodeId /*node*/) const override { return true; }
  Primary::Clock::time_point end_of_lease_to(NodeId /*node*/) const override { return now_; }
  bool begin_copy() override { return true; }

  uint64_t below(uint64_t bound) { return random_() % bound; }

  void write(Node& node) {
    if (!node.primary || !node.primary->takes_changes() || !node.primary->has_enough_copies()) return;
    const std::string row = fmt::format("row {}", ++writes_);
    await([&](const Completion& done) {
      node.replicas().write(region, {}, std::make_shared<WriteContent>(std::vector{put(row, "value")}),
                            [done](std::optional<Error> failure, const std::vector<RowResult>& /*none*/) {
                              done(std::move(failure));
                            });
    });
    node.unacknowledged.emplace_back(node.primary->end().position, row);
  }

  void deliver(bool is_lost) {
    if (messages_.empty()) return;
    std::swap(messages_[below(messages_.size())], messages_.back());
    const Message message = std::move(messages_.back());
    messages_.pop_back();
    message(is_lost);
  }

  void cut_power(Node& node) {
    auto disk = node.disk->after_power_cut(random_());
    node.primary.reset();
    node.store.reset();
    node.disk = std::move(disk);
    node.open(tail_bytes_);
    ++node.incarnation;
    node.view = history_.size() - 1;
  }

  // With faults, the master also deposes a primary that is alive.
  void fail_over(NodeId heir, bool with_faults) {
    ReplicaSet set = history_.back();
    if (!has_node(set.in_sync, heir) || (!with_faults && set.incarnation == incarnation(set.primary))) return;
    if (heir != set.primary && below(2) == 0) set.remove_in_sync(set.primary);
    set.appoint(heir, incarnation(heir));
    history_.push_back(set.raised());
  }

  void step(NodeId id, Node& node) {
    const ReplicaSet set = history_[node.view];
    if (node.primary && node.primary->set().term != set.term) node.primary.reset();
    if (!node.primary) node.unacknowledged.clear();
    if (set.primary != id || set.incarnation != node.incarnation) return;
    if (!node.primary) {
      node.replicas().lead(region, set.term);
      node.primary = std::make_shared<Primary>(region, set, node.replicas().tails(), *this);
    }
    if (node.primary->set() != set) node.primary->configure(set);
    const Primary::Orders orders = node.primary->step(true);
    for (const Primary::Shipment& shipment : orders.shipments) ship(node, shipment);
    for (const NodeId follower : orders.copies) copy(node, follower);
    if (orders.proposal) {
      messages_.emplace_back([this, set, next = *orders.proposal](bool /*is_tried_again*/) {
        if (history_.back() != set) return;
        history_.push_back(next);
        hand_overs += next.primary != set.primary ? 1 : 0;
      });
    }
    for (auto& waiting = node.unacknowledged;
         !waiting.empty() && waiting.front().first <= node.primary->committed() &&
         node.primary->has_enough_copies();
         waiting.pop_front()) {
      acknowledged_.push_back(waiting.front().second);
    }
  }

  void ship(const Node& from, const Primary::Shipment& shipment) {
    ask(from, shipment.follower, [shipment](const Node& follower) {
      if (shipment.stretch.records.empty() || follower.replicas().tails().end(region) != shipment.after)
        return;
      await([&](Completion done) {
        follower.replicas().append(region, shipment.after, {shipment.stretch.records}, std::move(done));
      });
    });
  }

  void copy(const Node& from, NodeId to) {
    auto captured = from.replicas().image(region);
    RegionImage& image = captured.first;
    std::map<std::string, std::string> files;
    for (SegmentEntry& segment : image.region.segments) {
      const SharedBytes content = from.disk->map(segment_folder / segment.name);
      files[segment.name = fmt::format("copy{}.seg", random_())] = content.bytes;
    }
    ask(from, to, [this, image, files](const Node& follower) {
      std::vector<std::string> names(image.region.segments.size());
      std::ranges::transform(image.region.segments, names.begin(), &SegmentEntry::name);
      const auto fetch = [&](const std::string& name, const std::filesystem::path& target) {
        const auto file = follower.disk->create(target);
        file->append(files.at(name));
        file->sync();
      };
      const ReplicaStore::Files opened = follower.replicas().open(names, fetch, true);
      follower.replicas().install(image);
      ++copies;
    });
  }

  void ask(const Node& from, NodeId to, std::function<void(const Node&)> work) {
    messages_.emplace_back([this, to, work = std::move(work), asker = std::weak_ptr(from.primary),
                            set = from.primary->set()](bool is_lost) {
      const Node& follower = nodes_[to];
      FollowerReport report;
      if (history_[follower.view].epoch < set.epoch) {
        report.kind = Kind::busy;
      } else if (history_[follower.view].term == set.term && !is_lost) {
        work(follower);
        report = {Kind::at, *follower.replicas().tails().end(region)};
      }
      messages_.emplace_back([asker, to, epoch = set.epoch, report](bool is_answer_lost) {
        if (const auto primary = asker.lock())
          primary->hear(to, epoch, is_answer_lost ? FollowerReport() : report);
      });
    });
  }

  std::mt19937_64 random_;
  const size_t tail_bytes_ = below(2) == 0 ? 1000 : 1'000'000;
  Primary::Clock::time_point now_;
  std::map<NodeId, Node> nodes_;
  std::vector<ReplicaSet> history_;  // the coordinator's
  std::vector<Message> messages_;
  std::vector<std::string> acknowledged_;
  size_t writes_ = 0;
};

TEST(ReplicationTest, NoAcknowledgedWriteIsLostAndTheReplicasAgreeAgain) {
  size_t acknowledged = 0;
  size_t copies = 0;
  size_t hand_overs = 0;
  for (uint64_t seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed);
    for (int step = 1; step <= 3000; ++step) {
      simulation.act(true);
      if (step % 50 == 0) simulation.expect_no_loss();
    }
    for (int step = 0; step < 2000; ++step) simulation.act(false);
    simulation.expect_no_loss();
    simulation.expect_recovery();
    acknowledged += simulation.acknowledged();
    copies += simulation.copies;
    hand_overs += simulation.hand_overs;
  }
  EXPECT_GT(acknowledged, 200);
  EXPECT_GT(copies, 10);
  EXPECT_GT(hand_overs, 0);
}

TEST(ReplicationTest, AnImageKeepsRetriesAndPreparedCommitsThroughARestart) {
  FakeEnvironment source_disk;
  Harness source(source_disk, {.tail_bytes = 1000});
  const std::string first = source.operate({increment("a")}, {7, 1}).at(0).values.at(0);
  const std::string name = source.write_segment(5, {put("b", "committed")});
  const Attachment attachment{{source.region}, {name}};
  source.store->prepare(5, {&attachment, 1});

  FakeEnvironment disk;
  Harness target(disk, {.tail_bytes = 1000});
  target.write({put("stale", "1")});
  auto [image, held] = source.store->replicas().image(source.region);
  const auto fetch = [&](const std::string& file, const std::filesystem::path& path) {
    disk.overwrite(path, std::string(source_disk.map(segment_folder / file).bytes));
  };
  const auto files =
      target.store->replicas().open(std::vector{image.region.segments.at(0).name, name}, fetch, true);
  target.store->replicas().install(image);
  target.reopen();

  EXPECT_EQ(target.operate({increment("a")}, {7, 1}).at(0).values.at(0), first);
  await([&](Completion done) {
    target.store->replicas().advance(target.region, 2, schema, 5, 0, std::move(done));
  });
  target.reopen();
  EXPECT_EQ(target.values(), "a=" + first + " b=committed ");
  EXPECT_EQ(target.store->replicas().standing(target.region)->version, 2);
  EXPECT_TRUE(target.store->undecided().empty());
}

}  // namespace
}  // namespace rowmill::test
