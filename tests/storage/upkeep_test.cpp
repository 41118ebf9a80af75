// What the store does by itself, and what that costs.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "storage/upkeep_policy.hpp"
#include "tests/storage/harness.hpp"

namespace rowmill::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

uint64_t bytes_in(FakeEnvironment& disk, const std::filesystem::path& folder) {
  uint64_t bytes = 0;
  for (const std::string& name : disk.list(folder)) {
    // The store may have removed it since.
    storage::attempt([&] { bytes += disk.map(folder / name).bytes.size(); });
  }
  return bytes;
}

std::string numbered(int number) { return fmt::format("{:05}", number); }

class StoreUpkeep : public testing::Test {
 protected:
  uint64_t syncs_of(const std::function<void()>& work) {
    const uint64_t before = disk.syncs;
    work();
    return disk.syncs - before;
  }

  FakeEnvironment disk;
};

TEST_F(StoreUpkeep, ShortSessionsTakeOnlyTheSyncsOfTheirWork) {
  Harness table(disk);
  table.commit(1, {{put("a", "1")}});
  EXPECT_EQ(syncs_of([&] { table.reopen(); }), 0);
  EXPECT_EQ(syncs_of([&] {
              table.write({put("b", "2")});
              table.reopen();
            }),
            1);
  // The segment, its folder, prepare and attach.
  EXPECT_EQ(syncs_of([&] {
              table.commit(2, {{put("c", "3")}}, true);
              table.reopen();
            }),
            4);
  EXPECT_THAT(disk.list(segment_folder), SizeIs(1));
  EXPECT_EQ(table.values(), "c=3 ");
}

TEST_F(StoreUpkeep, ShortSessionsKeepTheLogShortAndTheFilesFew) {
  Harness table(disk);
  for (int session = 1; session <= 100; ++session) {
    table.write({put(numbered(session), noise(5000, 0))});
    if (session % 2 == 0) table.commit(static_cast<CommitId>(session), {{put("job", numbered(session))}});
    table.reopen();
    ASSERT_LT(bytes_in(disk, log_folder), 120'000);
    ASSERT_LT(disk.list(segment_folder).size(), 20);
  }
  EXPECT_THAT(table.read(), SizeIs(101));
}

TEST_F(StoreUpkeep, WritesThatWaitTogetherShareOneSync) {
  const Harness table(disk);
  Gate gate(disk, Call::sync, log_folder);
  std::vector<std::future<void>> writes;
  writes.push_back(table.start(table.region, {put("first", "1")}));
  ASSERT_TRUE(gate.reached());
  EXPECT_EQ(table.values(), "");
  for (int row = 0; row < 100; ++row) writes.push_back(table.start(table.region, {put(numbered(row), "1")}));
  EXPECT_EQ(syncs_of([&] {
              gate.open();
              for (auto& write : writes) write.get();
            }),
            2);
}

TEST_F(StoreUpkeep, AnIdleRegionDoesNotPinTheLog) {
  constexpr size_t budget = 50'000;
  const Harness table(disk, {.memtable_bytes = budget});
  table.store->split(table.region, "m");
  table.write({put("idle", "1")});
  for (int write = 0; write < 200; ++write) table.write({put("z", std::string(5000, 'x'))});
  EXPECT_TRUE(eventually([&] { return bytes_in(disk, log_folder) < 3 * budget; }));
}

TEST_F(StoreUpkeep, WritersWaitForAFlushInsteadOfFailingOrPassingTheBudget) {
  const Harness table(disk, {.memtable_bytes = 20'000});
  Gate gate(disk, Call::create, segment_folder);
  table.write({put("a", std::string(25'000, 'x'))});
  std::future<void> slowed = table.start(table.region, {put("b", "2")});
  ASSERT_TRUE(gate.reached());
  EXPECT_EQ(slowed.wait_for(std::chrono::milliseconds(30)), std::future_status::timeout);
  gate.open();
  slowed.get();
  EXPECT_LT(table.store->stats(table.region).memtable_bytes, 1000);
}

TEST_F(StoreUpkeep, ALongCompactionHoldsUpNeitherFlushesNorAReplacement) {
  Harness table(disk);
  table.commit(1, {{put("a", "1")}, {put("a", "2")}});
  Gate gate(disk, Call::create, segment_folder);
  std::future<void> compaction = std::async(std::launch::async, [&] { table.compact(); });
  ASSERT_TRUE(gate.reached());
  table.write({put("b", "3")});
  table.flush();
  table.commit(2, {{put("c", "4")}}, true);
  gate.open();
  compaction.get();
  EXPECT_EQ(table.values(), "c=4 ");
  EXPECT_THAT(disk.list(segment_folder), SizeIs(1));
}

TEST_F(StoreUpkeep, SegmentsAreMergedButNotThoseSideBySideInOneCommit) {
  Harness table(disk);
  const std::vector<storage::RegionPart> halves = table.store->split(table.region, "m");
  std::vector<std::vector<RowMutations>> segments;
  for (int row = 0; row < 8; ++row) {
    segments.push_back({put(numbered(row), "beside")});
    segments.push_back({put("x", numbered(row))});
  }
  table.commit(1, segments);
  table.flush();
  EXPECT_TRUE(eventually([&] { return table.store->stats(halves[1].region).segments == 1; }));
  EXPECT_EQ(table.store->stats(halves[0].region).segments, 8);
  EXPECT_THAT(table.values(), testing::EndsWith("x=00007 "));
}

TEST(CompactionPolicy, RewritesAndRunsGrowWithTheLogarithmOfTheData) {
  std::mt19937_64 random(1);
  for (const uint64_t spread : {1, 12}) {
    std::vector<storage::Run> runs;
    uint64_t flushed = 0;
    uint64_t rewritten = 0;
    constexpr int flushes = 4096;
    for (int flush = 0; flush < flushes; ++flush) {
      flushed +=
          runs.emplace_back(storage::Run{runs.size(), 1, uint64_t{1} << (20 + random() % spread)}).bytes;
      for (storage::Run merged; (merged = storage::choose_compaction(runs)).layers > 0;) {
        rewritten += merged.bytes;
        const auto first = runs.begin() + static_cast<ptrdiff_t>(merged.first);
        *runs.erase(first, first + static_cast<ptrdiff_t>(merged.layers) - 1) = {0, 1, merged.bytes};
        for (size_t index = 0; index < runs.size(); ++index) runs[index].first = index;
      }
      ASSERT_LE(runs.size(), 24);
    }
    EXPECT_LE(static_cast<double>(rewritten) / static_cast<double>(flushed), std::log2(flushes) * 0.75);
  }
}

TEST_F(StoreUpkeep, ASnapshotKeepsItsFilesAndItsContent) {
  Harness table(disk);
  table.commit(1, {{put("a", "1")}});
  table.write({put("b", "2")});
  auto snapshot = table.snapshot();
  const Rows before = table.read();
  const std::filesystem::path file = segment_folder / disk.list(segment_folder).front();
  table.write({put("a", "3"), put("b", "4")});
  table.compact();
  EXPECT_TRUE(disk.exists(file));
  EXPECT_EQ(Harness::read(std::move(snapshot)), before);
  table.flush();
  EXPECT_FALSE(disk.exists(file));
}

TEST_F(StoreUpkeep, ManyRegionsAreFlushedWithOneManifest) {
  Harness table(disk);
  std::vector<KeyRange> ranges(300);
  for (int row = 0; KeyRange & range : ranges) range = KeyRange::only(numbered(row++));
  std::vector<RegionId> regions;
  EXPECT_EQ(syncs_of([&] { regions = table.store->create_regions(ranges); }), 1);
  for (size_t index = 0; index < regions.size(); ++index) {
    table.start(regions[index], {put(ranges[index].start, std::string(200, 'x'))}).get();
  }
  EXPECT_LE(syncs_of([&] { table.reopen(); }), regions.size() + 5);
  EXPECT_EQ(table.store->stats(regions.back()).memtable_bytes, 0);

  table.store->drop_regions(regions);
  table.close();
  EXPECT_THAT(disk.list(segment_folder), IsEmpty());
}

TEST_F(StoreUpkeep, ARowThatHasGrownSlowToReadIsFlushed) {
  const Harness table(disk);
  table.write(std::vector(5000, put("hot", "1")));
  for (int read = 0; read < 300; ++read)
    table.operate({{"hot", Condition{"f", "other"}, put("", "2").mutations}});
  EXPECT_TRUE(eventually([&] { return table.store->stats(table.region).segments > 0; }));
}

TEST_F(StoreUpkeep, ARegionSplitsInTheMiddleWithoutCopying) {
  const Harness table(disk);
  std::vector<RowMutations> rows(1000);
  for (int row = 0; row < 1000; ++row) rows[row] = put(numbered(row), noise(100, static_cast<uint64_t>(row)));
  table.write(rows);
  table.flush();
  ASSERT_GT(table.store->stats(table.region).segment_bytes, 100'000);

  const Rows before = table.read();
  const uint64_t written = disk.segment_bytes_written;
  const std::vector<storage::RegionPart> halves = table.store->split(table.region);
  EXPECT_NEAR(std::stoi(halves[1].range.start), 500, 100);
  EXPECT_LT(table.store->stats(halves[0].region).segment_bytes, 70'000);
  EXPECT_EQ(disk.segment_bytes_written, written);
  EXPECT_EQ(table.read(), before);
}

}  // namespace
}  // namespace rowmill::test
