// Ends a store before every write, sync, rename and removal of a random workload, and recovers each remnant.
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/storage/workload.hpp"

namespace rowmill::test {
namespace {

struct Crash {
  std::unique_ptr<FakeEnvironment> disk;
  std::shared_ptr<const Expectation> expected;
  std::string place;
};

std::vector<Crash> crashes_of_workload(uint64_t seed) {
  constexpr int steps = 50;
  std::vector<Crash> crashes;
  std::mutex mutex;
  auto expected = std::make_shared<const Expectation>(Expectation{TableModel(Workload::first_schema())});
  FakeEnvironment disk;
  disk.set_hook([&](Call call, const std::filesystem::path& path) {
    const std::lock_guard lock(mutex);
    crashes.push_back({disk.after_kill(), expected,
                       "call " + std::to_string(static_cast<int>(call)) + " on " + path.string()});
  });
  {
    Workload workload(disk, [&](const Expectation& next) {
      const std::lock_guard lock(mutex);
      expected = std::make_shared<const Expectation>(next);
    });
    std::mt19937_64 random(seed);
    for (int step = 0; step < steps; ++step) workload.step(random());
  }
  return crashes;
}

// Each row must be as it was acknowledged, or have all of the write that was under way.
void expect_whole_rows(Rows found, const Expectation& expected, int64_t now) {
  Rows before = expected.acknowledged.read(now);
  if (!expected.pending) {
    EXPECT_EQ(found, before);
    return;
  }
  Rows after = expected.pending->read(now);
  for (std::string row = "a"; row <= "z"; ++row[0]) {
    if (found[row] != before[row]) {
      EXPECT_EQ(found[row], after[row]) << "row " << row;
    }
  }
}

void settle_commits(const Harness& table, const Expectation& expected) {
  for (const CommitId commit : table.store->undecided()) {
    commit == expected.decided ? table.store->attach(commit) : table.store->abort(commit);
  }
}

void recover(const Crash& crash, std::mt19937_64& random) {
  const Expectation& expected = *crash.expected;
  const Schema& schema = expected.acknowledged.schema();
  const auto disk = random() % 3 == 0 ? crash.disk->after_kill() : crash.disk->after_power_cut(random());
  Harness table(*disk, {}, schema);
  settle_commits(table, expected);
  const Rows served = table.read();
  expect_whole_rows(served, expected, disk->now);

  // What has been served survives another power cut, and so does a write after it.
  const auto second_disk = disk->after_power_cut(random());
  Harness second(*second_disk, {}, schema);
  EXPECT_EQ(second.read(), served);
  EXPECT_EQ(second.store->check(), std::vector<std::string>());
  if (!expected.request) return;
  EXPECT_TRUE(Workload::send(table, *expected.request) == expected.request->results);
  const auto third_disk = disk->after_power_cut(random());
  EXPECT_EQ(Harness(*third_disk, {}, schema).read(), expected.pending->read(disk->now));
}

// ROWMILL_CRASH_POINTS=10000 makes a long run.
TEST(StoreCrash, LosesNoAcknowledgedWriteAndHalfAppliesNoRow) {
  const char* asked = std::getenv("ROWMILL_CRASH_POINTS");
  const size_t wanted = asked != nullptr ? std::stoul(asked) : 400;
  for (uint64_t seed = 1, points = 0; points < wanted; ++seed) {
    std::mt19937_64 random(seed);
    for (const Crash& crash : crashes_of_workload(seed)) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", before " + crash.place);
      ASSERT_NO_THROW(recover(crash, random));
      if (HasFailure()) return;
      ++points;
    }
  }
}

}  // namespace
}  // namespace rowmill::test
