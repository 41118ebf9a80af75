// Full disks, failed syncs and damaged files.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/storage/harness.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

fs::path last_file(FakeEnvironment& disk, const fs::path& folder) {
  return folder / disk.list(folder).back();
}

std::string content_of(FakeEnvironment& disk, const fs::path& path) {
  return std::string(disk.map(path).bytes);
}

void flip_bit(FakeEnvironment& disk, const fs::path& path, size_t byte) {
  std::string content = content_of(disk, path);
  content.at(byte) = static_cast<char>(content[byte] ^ (1 << byte % 8));
  disk.overwrite(path, content);
}

void fail_syncs(FakeEnvironment& disk, int count) {
  disk.set_hook([left = std::make_shared<std::atomic<int>>(count)](Call call, const fs::path& path) {
    if (call == Call::sync && (*left)-- > 0) throw Error::from_errno("cannot sync " + path.string(), EIO);
  });
}

void expect_after_any_power_cut(FakeEnvironment& disk, const std::string& values) {
  for (uint64_t seed = 0; seed < 12; ++seed) EXPECT_EQ(Harness(*disk.after_power_cut(seed)).values(), values);
}

class StoreFault : public testing::Test {
 protected:
  StoreFault() { table.write({put("a", "1")}); }
  FakeEnvironment disk;
  Harness table{disk};
};

TEST_F(StoreFault, AFullDiskFailsWritesAndFlushesUntilThereIsRoom) {
  disk.full = true;
  EXPECT_THAT(error_of([&] { table.write({put("b", "2")}); }), HasSubstr("No space left"));
  EXPECT_THAT(error_of([&] { table.flush(); }), HasSubstr("No space left"));
  EXPECT_EQ(table.values(), "a=1 ");
  expect_after_any_power_cut(disk, "a=1 ");

  disk.full = false;
  table.write({put("c", "3")});
  table.flush();
  EXPECT_THAT(disk.list(segment_folder), testing::SizeIs(1));
  expect_after_any_power_cut(disk, "a=1 c=3 ");
}

TEST_F(StoreFault, AStoreOnAFullDiskCanBeOpenedAndRead) {
  disk.full = true;
  table.reopen();
  EXPECT_EQ(table.values(), "a=1 ");
}

TEST_F(StoreFault, AWriteWhoseSyncFailedNeverComesBackAndCanBeRetried) {
  fail_syncs(disk, 1);
  EXPECT_THAT(error_of([&] { table.operate({increment("n")}, {7, 1}); }),
              HasSubstr("cannot sync /store/log/"));
  expect_after_any_power_cut(disk, "a=1 ");
  EXPECT_THAT(table.operate({increment("n")}, {7, 1})[0].values, ElementsAre(stored_long(1)));
}

TEST_F(StoreFault, AWriteThatCannotBeTakenBackIsCalledUncertain) {
  fail_syncs(disk, 2);
  EXPECT_THAT(error_of([&] { table.write({put("b", "2")}); }), HasSubstr("may still take effect"));
  table.write({put("c", "3")});
  expect_after_any_power_cut(disk, "a=1 c=3 ");
}

TEST(StoreFaults, AFailureOfAnyOneCallLosesNothingAcknowledged) {
  for (int failing = 0, calls = 1; failing < calls; ++failing) {
    FakeEnvironment disk;
    Harness table(disk, {.memtable_bytes = 800});
    const auto count = std::make_shared<std::atomic<int>>(0);
    disk.set_hook([=](Call /*call*/, const fs::path& /*path*/) {
      if ((*count)++ == failing) throw Error(ErrorCode::failed, "a fault");
    });
    std::string acknowledged;
    for (const std::string row : {"a", "b", "c", "d", "e", "f"}) {
      if (error_of([&] { table.write({put(row, "1")}); }) == "no error") acknowledged += row + "=1 ";
      if (row == "c") error_of([&] { table.compact(); });
    }
    calls = *count;
    EXPECT_GE(acknowledged.size(), 5 * std::string("a=1 ").size());
    EXPECT_EQ(table.values(), acknowledged);
    EXPECT_EQ(Harness(*disk.after_power_cut(static_cast<uint64_t>(failing))).values(), acknowledged)
        << failing;
  }
}

TEST(StoreFaults, WritersHearOfItWhenMemoryIsFullAndCannotBeFlushed) {
  FakeEnvironment disk;
  Harness table(disk, {.memtable_bytes = 1000});
  disk.set_hook([](Call call, const fs::path& path) {
    if (call == Call::append && path.parent_path() == segment_folder)
      throw Error(ErrorCode::failed, "no room");
  });
  table.write({put("a", std::string(2000, 'x'))});
  EXPECT_EQ(error_of([&] { table.write({put("b", "2")}); }), "memory is full and cannot be flushed: no room");
  EXPECT_TRUE(
      eventually([&] { return table.warnings() == std::vector<std::string>{"a flush failed: no room"}; }));
  disk.set_hook({});
  table.write({put("b", "2")});
  EXPECT_EQ(table.read().size(), 2);
}

TEST_F(StoreFault, AFlippedBitInTheLogOrManifestIsNamedOrHarmless) {
  table.write({put("b", "2")});
  table.close();
  for (const fs::path& path : {last_file(disk, log_folder), store_folder / "manifest"}) {
    const size_t size = content_of(disk, path).size();
    const size_t seal_bytes = path.extension() == ".log" ? 24 : 0;
    for (size_t byte = 0; byte < size; ++byte) {
      const auto damaged = disk.after_kill();
      flip_bit(*damaged, path, byte);
      if (byte < size - seal_bytes) {
        EXPECT_THAT(error_of([&] { const Harness opened(*damaged); }), HasSubstr(path.string())) << byte;
      } else {
        EXPECT_EQ(Harness(*damaged).values(), "a=1 b=2 ");
      }
    }
  }
}

TEST_F(StoreFault, OnlyTheLastGroupOfAnUnsealedLogCanBeATornTail) {
  const fs::path log = last_file(disk, log_folder);
  const size_t last_group = content_of(disk, log).size();
  table.write({put("b", "2")});
  for (size_t byte = 0; byte < content_of(disk, log).size(); ++byte) {
    const auto damaged = disk.after_kill();
    flip_bit(*damaged, log, byte);
    if (byte < last_group) {
      EXPECT_THAT(error_of([&] { const Harness opened(*damaged); }), HasSubstr(log.string())) << byte;
      continue;
    }
    Harness opened(*damaged);
    EXPECT_EQ(opened.values(), "a=1 ");
    opened.reopen();
    EXPECT_THAT(opened.warnings(), ElementsAre(HasSubstr(log.string() + ": dropped the last")));
  }
}

TEST(StoreFaults, AMissingManifestOrLogFileIsAnError) {
  FakeEnvironment disk;
  Harness table(disk, {.memtable_bytes = 80'000});
  for (const char* row : {"a", "b", "c"}) table.write({put(row, std::string(11'000, 'x'))});
  const std::vector<std::string> logs = disk.list(log_folder);
  ASSERT_EQ(logs.size(), 3);
  for (const fs::path& path : {store_folder / "manifest", log_folder / logs[0], log_folder / logs[1]}) {
    const auto damaged = disk.after_kill();
    damaged->remove(path);
    EXPECT_THAT(error_of([&] { const Harness opened(*damaged); }), HasSubstr("missing")) << path;
  }
}

TEST_F(StoreFault, ASegmentThatCannotBeOpenedFailsOnlyItsOwnRegion) {
  table.flush();
  const std::vector<storage::RegionPart> halves = table.store->split(table.region, "m");
  table.write({put("x", "2")});
  table.close();
  const fs::path segment = last_file(disk, segment_folder);
  flip_bit(disk, segment, 0);
  table.reopen();
  EXPECT_THAT(table.warnings(), testing::Contains(HasSubstr(segment.string())));
  EXPECT_THAT(error_of([&] { table.read(); }), HasSubstr(segment.string()));
  EXPECT_THAT(error_of([&] { table.compact(); }), HasSubstr(segment.string()));
  EXPECT_THAT(table.store->snapshot({&halves[1].region, 1}), testing::SizeIs(1));
  EXPECT_TRUE(disk.exists(segment));

  table.commit(1, {{put("b", "3")}}, true);
  EXPECT_EQ(table.values(), "b=3 ");
}

TEST_F(StoreFault, CheckNamesEachDamagedFile) {
  table.flush();
  table.write({put("b", "2")});
  EXPECT_THAT(table.store->check(), IsEmpty());
  const fs::path paths[] = {last_file(disk, segment_folder), store_folder / "manifest",
                            last_file(disk, log_folder)};
  for (const fs::path& path : paths) flip_bit(disk, path, content_of(disk, path).size() - 1);
  EXPECT_THAT(table.store->check(),
              ElementsAre(HasSubstr(paths[0]), HasSubstr(paths[1]), HasSubstr(paths[2])));
}

}  // namespace
}  // namespace rowmill::test
