#include "actors/catalog/local_catalog.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "actors/engine/segment_sink.hpp"
#include "kernel/coordinator/local_coordinator.hpp"
#include "storage/scan/row_scanner.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::catalog {
namespace {

using test::error_of;
using testing::HasSubstr;
using Cells = std::map<std::pair<std::string, std::string>, std::string>;  // by row and qualifier

// Stops a change just before or just after the moment that decides it.
class InterruptedCoordinator final : public Coordinator {
 public:
  explicit InterruptedCoordinator(const std::filesystem::path& file) : real_(Environment::system(), file) {}

  std::map<std::string, std::string> read(std::string_view prefix) override { return real_.read(prefix); }
  bool swap(const Entries& expected, const Entries& changes) override {
    before();
    const bool swapped = real_.swap(expected, changes);
    after();
    return swapped;
  }

  void verify() override { real_.verify(); }

  std::function<void()> before = [] {};
  std::function<void()> after = [] {};

 private:
  LocalCoordinator real_;
};

struct Node {
  explicit Node(const std::filesystem::path& folder)
      : store(Environment::system(), folder / "store", {}),
        coordinator(folder / "catalog"),
        catalog(Environment::system(), coordinator, store) {}

  // Puts cells of family f, in the order given, as one reducer would.
  Commit stage(storage::CommitId id, std::span<const Cells::value_type> puts, size_t budget_bytes = 1 << 20) {
    const std::vector<engine::Target> targets{{ColumnSelector::parse("f")}};
    engine::SegmentSink sink(Environment::system(),
                             store.segment_folder() / storage::Store::segment_prefix(id), targets,
                             budget_bytes);
    for (const auto& [place, value] : puts) {
      const std::string data = place.first + value + place.second;
      const auto owner = std::make_shared<std::pair<std::string, rowmill_cell>>(
          data, rowmill_cell{.timestamp = timestamp_now,
                             .value_begin = static_cast<uint32_t>(place.first.size()),
                             .value_size = static_cast<uint32_t>(value.size()),
                             .qualifier_size = static_cast<uint32_t>(place.second.size()),
                             .row_size = static_cast<uint16_t>(place.first.size()),
                             .kind = static_cast<uint8_t>(CellKind::put)});
      sink.add({owner->first, {&owner->second, 1}, owner});
    }
    const auto admit = [](const Table*) { return Schema{{{.name = "f"}}}; };
    return {id, {{.name = "t", .segments = sink.finish().files, .admit = admit}}};
  }

  Cells read() const {
    Cells cells;
    for (storage::RowScanner rows(catalog.snapshot(*catalog.at("t"), {}), {}); rows.next();) {
      for (const storage::Cell& cell : rows.cells())
        cells[{std::string(rows.row()), std::string(cell.qualifier)}] = cell.value;
    }
    return cells;
  }

  size_t segment_files() const { return Environment::system().list(store.segment_folder()).size(); }

  storage::Store store;
  InterruptedCoordinator coordinator;
  LocalCatalog catalog;
};

const std::vector<Cells::value_type> two_rows{{{"a", "q"}, "1"}, {{"z", "q"}, "2"}};

TEST(Commit, TheLaterPutWinsInAnyOrderAcrossSegmentsAndRegions) {
  const test::ScratchFolder scratch;
  Node node(scratch.path());
  node.catalog.create("t", Schema{{{.name = "f"}}}, {"3", "50"});
  std::mt19937 random(1);
  for (const size_t budget_bytes : {500, 5000, 1 << 20}) {
    std::vector<Cells::value_type> puts;
    Cells expected;
    for (int index = 0; index < 400; ++index) {
      puts.push_back(
          {{std::to_string(random() % 90), std::to_string(random() % 12)}, std::to_string(random())});
      expected[puts.back().first] = puts.back().second;
    }
    Commit commit = node.stage(budget_bytes, puts, budget_bytes);
    EXPECT_EQ(commit.tables[0].segments.size() > 1, budget_bytes < 1 << 20);
    commit.tables[0].replace = true;
    node.catalog.commit(commit);
    EXPECT_EQ(node.read(), expected);
  }
}

TEST(Commit, ACrashBeforeTheDecisionLeavesNothingAndOneAfterItLeavesAll) {
  const test::ScratchFolder scratch;
  const auto image = [&](const char* name) {
    return [&scratch, name] {
      std::filesystem::copy(scratch.path() / "live", scratch.path() / name,
                            std::filesystem::copy_options::recursive);
    };
  };
  std::filesystem::create_directory(scratch.path() / "live");
  Node live(scratch.path() / "live");
  live.coordinator.before = image("before");
  live.coordinator.after = image("after");
  live.catalog.commit(live.stage(7, two_rows));

  const Node before(scratch.path() / "before");
  EXPECT_EQ(before.catalog.find("t"), nullptr);
  EXPECT_TRUE(before.store.regions().empty());
  EXPECT_EQ(before.segment_files(), 0U);
  EXPECT_EQ(Node(scratch.path() / "after").read(), Cells(two_rows.begin(), two_rows.end()));
}

TEST(Commit, OneThatIsRefusedRemovesItsFiles) {
  const test::ScratchFolder scratch;
  Node node(scratch.path());
  Commit commit = node.stage(7, two_rows);
  commit.tables[0].admit = [](const Table*) -> Schema { throw Error(ErrorCode::conflict, "refused"); };
  EXPECT_EQ(error_of([&] { node.catalog.commit(commit); }), "refused");
  EXPECT_EQ(node.segment_files(), 0U);
  EXPECT_TRUE(node.catalog.tables().empty());
}

TEST(Commit, ADecisionInDoubtBarsWritesUntilItIsUndone) {
  const test::ScratchFolder scratch;
  const Cells expected{two_rows.front()};
  {
    Node node(scratch.path());
    node.catalog.commit(node.stage(6, std::span(two_rows).first(1)));
    node.coordinator.after = [&] {
      node.coordinator.before = [] { throw Error(ErrorCode::failed, "the disk is down"); };
      throw Error(ErrorCode::uncertain, "cannot sync");
    };
    EXPECT_THAT(error_of([&] { node.catalog.commit(node.stage(7, two_rows)); }),
                HasSubstr("may show if the daemon ends first"));
    EXPECT_THAT(error_of([&] { node.catalog.usable("t"); }), HasSubstr("check the disk"));
    node.coordinator.before = node.coordinator.after = [] {};
    node.catalog.settle();
    EXPECT_EQ(error_of([&] { node.catalog.usable("t"); }), "no error");
    EXPECT_EQ(node.read(), expected);
    EXPECT_EQ(node.segment_files(), 1U);
  }
  EXPECT_EQ(Node(scratch.path()).read(), expected);
}

TEST(Commit, ANewTableNeverShowsWithoutItsRows) {
  const test::ScratchFolder scratch;
  Node node(scratch.path());
  const Commit commit = node.stage(7, two_rows);
  const std::jthread committer([&] { node.catalog.commit(commit); });
  while (!node.catalog.find("t")) std::this_thread::yield();
  EXPECT_EQ(node.read().size(), 2U);
}

TEST(Catalog, ALostCatalogIsNotTakenForAnEmptyOne) {
  const test::ScratchFolder scratch;
  Node(scratch.path()).catalog.create("t", Schema{{{.name = "f"}}}, {});
  std::filesystem::rename(scratch.path() / "catalog", scratch.path() / "moved");
  EXPECT_THAT(error_of([&] { Node{scratch.path()}; }), HasSubstr("its catalog is missing"));
  std::filesystem::rename(scratch.path() / "moved", scratch.path() / "catalog");
  EXPECT_NE(Node(scratch.path()).catalog.find("t"), nullptr);
}

}  // namespace
}  // namespace rowmill::catalog
