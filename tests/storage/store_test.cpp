// What writes, commits, splits and changes of schema mean.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "storage/request_history.hpp"
#include "tests/storage/harness.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::test {
namespace {

using storage::RequestHistory;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class StoreTest : public testing::Test {
 protected:
  bool holds(const Condition& condition) const {
    return table.operate({{"a", condition, {{CellKind::put, "f", "other"}}}})[0].applied;
  }
  std::string count(RequestId request = {}) const {
    return table.operate({increment("n")}, request)[0].values[0];
  }

  FakeEnvironment disk;
  Harness table{disk};
};

TEST_F(StoreTest, AClockThatStepsBackHidesNoWrite) {
  table.commit(1, {{put("a", "attached")}});
  const std::function<void()> interludes[] = {[] {}, [&] { table.reopen(); },
                                              [&] {
                                                table.compact();
                                                table.reopen();
                                              },
                                              [&] { table.store->split(table.region, "m"); }};
  CommitId commit = 1;
  for (const auto& interlude : interludes) {
    interlude();
    disk.now -= 1000;
    table.write({put("a", "written")});
    EXPECT_EQ(table.values(), "a=written ");
    table.commit(++commit, {{put("a", "attached")}});
    EXPECT_EQ(table.values(), "a=attached ");
  }
}

TEST_F(StoreTest, AWriteOutsideItsRegionIsRefusedWhole) {
  const std::vector<storage::RegionPart> halves = table.store->split(table.region, "m");
  EXPECT_EQ(error_of([&] { table.start(halves[0].region, {put("a", "1"), put("m", "2")}).get(); }),
            "row 'm' lies outside the region");
  EXPECT_EQ(error_of([&] { table.start(99, {put("a", "1")}).get(); }), "no region 99");
  EXPECT_EQ(table.values(), "");
}

TEST_F(StoreTest, ClosingCarriesOutQueuedWrites) {
  std::future<void> write = table.start(table.region, {put("a", "1")});
  table.reopen();
  write.get();
  EXPECT_EQ(table.values(), "a=1 ");
}

TEST_F(StoreTest, APreparedCommitShowsNothingSurvivesARestartAndBarsASplit) {
  const storage::Attachment attachment{{table.region}, {table.write_segment(1, {put("a", "1")})}};
  table.store->prepare(1, {&attachment, 1});
  table.store->prepare(2, {});
  table.reopen();
  EXPECT_THAT(table.store->undecided(), ElementsAre(1, 2));
  EXPECT_EQ(table.values(), "");
  EXPECT_THAT(error_of([&] { table.store->split(table.region, "m"); }),
              HasSubstr("a commit to it is under way"));
  table.store->attach(1);
  table.store->attach(2);
  EXPECT_EQ(table.values(), "a=1 ");
  EXPECT_THAT(table.store->undecided(), IsEmpty());
  EXPECT_EQ(error_of([&] { table.store->attach(1); }), "commit 1 is not prepared");
}

TEST_F(StoreTest, FilesThatNoCommitAttachedAreRemoved) {
  table.write_segment(1, {put("a", "aborted")});
  const std::string running = table.write_segment(11, {put("a", "still running")});
  table.store->abort(1);
  EXPECT_THAT(disk.list(segment_folder), ElementsAre(running));

  table.write_segment(2, {put("a", "of a task that was retried")});
  table.commit(2, {});
  EXPECT_TRUE(eventually([&] { return disk.list(segment_folder) == std::vector{running}; }));
  table.reopen();
  EXPECT_THAT(disk.list(segment_folder), IsEmpty());
}

TEST_F(StoreTest, ASplitNeedsARowWithinTheRegion) {
  EXPECT_THAT(error_of([&] { table.store->split(table.region); }), HasSubstr("too few rows"));
  const RegionId upper = table.store->split(table.region, "m")[1].region;
  EXPECT_THAT(error_of([&] { table.store->split(table.region, "x"); }), HasSubstr("split already"));
  EXPECT_THAT(error_of([&] { table.store->split(upper, "a"); }), HasSubstr("outside"));
  EXPECT_THAT(error_of([&] { table.store->split(upper, "m"); }), HasSubstr("starts at row 'm' already"));
}

TEST_F(StoreTest, OperationsSeeWritesThatStillWaitForTheirSync) {
  Gate gate(disk, Call::sync, log_folder);
  table.start(table.region, {put("text", "abc")});
  ASSERT_TRUE(gate.reached());
  table.start(table.region, {put("n", stored_long(10))});
  auto one = table.start(table.region, {increment("n")}, {7, 1});
  auto refused = table.start(table.region, {increment("n", 100), increment("text")}, {7, 2});
  auto retry = table.start(table.region, {increment("n")}, {7, 1});
  auto two = table.start(table.region, {increment("n"), increment("n", -20)}, {7, 3});
  table.start(table.region, {RowMutations{"n", {{CellKind::delete_family}}}});
  auto fresh = table.start(table.region, {increment("n")});
  gate.open();
  EXPECT_THAT(one.get()[0].values, ElementsAre(stored_long(11)));
  EXPECT_EQ(error_of([&] { refused.get(); }),
            "row 'text', column 'f:q': cannot increment a value of 3 bytes; a counter has 8");
  EXPECT_THAT(retry.get()[0].values, ElementsAre(stored_long(11)));
  EXPECT_THAT(two.get()[1].values, ElementsAre(stored_long(-8)));
  EXPECT_THAT(fresh.get()[0].values, ElementsAre(stored_long(1)));
}

TEST_F(StoreTest, AnIncrementWrapsAndAnAppendKeepsToTheCellLimit) {
  table.write({put("n", stored_long(INT64_MAX)), put("text", std::string(max_cell_bytes - 10, 'x'))});
  EXPECT_EQ(count(), stored_long(INT64_MIN));
  const RowOperation append{.row = "text", .updates = {{UpdateKind::append, "f", "q", 0, "too long"}}};
  EXPECT_THAT(error_of([&] { table.operate({append}); }), HasSubstr("over the limit"));
}

TEST_F(StoreTest, AConditionComparesTheGivenValueWithTheStoredOne) {
  EXPECT_TRUE(holds({"f", "q", Relation::equal, ""}));
  EXPECT_FALSE(holds({"f", "q", Relation::not_equal, ""}));
  EXPECT_FALSE(holds({"f", "q", Relation::not_equal, "5"}));
  table.write({put("a", "5")});
  std::string verdicts;
  for (const Relation relation : {Relation::equal, Relation::not_equal, Relation::less,
                                  Relation::less_or_equal, Relation::greater, Relation::greater_or_equal}) {
    for (const char* given : {"4", "5", "\xFF"}) verdicts += holds({"f", "q", relation, given}) ? 'y' : 'n';
    verdicts += ' ';
  }
  EXPECT_EQ(verdicts, "nyn yny ynn yyn nny nyy ");
  EXPECT_TRUE(holds({.filter = "ValueFilter(=, 'binary:5')"}));
  EXPECT_FALSE(holds({.filter = "ValueFilter(=, 'binary:6')"}));
}

TEST_F(StoreTest, AConditionOnAnEmptyValueTestsOnlyForAbsence) {
  const auto verdicts = [&] {
    std::string all;
    for (const Relation relation : {Relation::equal, Relation::not_equal, Relation::less,
                                    Relation::less_or_equal, Relation::greater, Relation::greater_or_equal}) {
      all += holds({"f", "q", relation, ""}) ? 'y' : 'n';
    }
    return all;
  };
  EXPECT_EQ(verdicts(), "ynyyyy");
  table.write({put("a", "")});
  EXPECT_EQ(verdicts(), "ynyyyy");
  table.write({put("a", "5")});
  EXPECT_EQ(verdicts(), "nynnnn");
}

TEST_F(StoreTest, ARetryOlderThanWhatIsKeptIsToldSo) {
  constexpr uint64_t last = 2 * RequestHistory::kept_requests;
  for (uint64_t number = 1; number < last; ++number) table.start(table.region, {put("a", "1")}, {7, number});
  EXPECT_EQ(count({7, last}), stored_long(1));
  table.flush();
  table.reopen();
  table.write({put("a", "2")}, {7, last - RequestHistory::kept_requests + 1});
  EXPECT_THAT(error_of([&] { table.write({put("a", "2")}, {7, 1}); }), HasSubstr("too old to tell"));
  EXPECT_THAT(table.values(), testing::StartsWith("a=1 "));

  for (uint64_t client = 0; client < RequestHistory::kept_clients; ++client) {
    table.start(table.region, {put("a", "1")}, {100 + client, 1});
  }
  table.flush();
  const RequestId retry{.client = 7, .number = last, .retry = true};
  EXPECT_THAT(error_of([&] { count(retry); }), HasSubstr("too old to tell"));
  EXPECT_EQ(count({7, last + 1}), stored_long(2));
  EXPECT_THAT(error_of([&] { count(retry); }), HasSubstr("too old to tell"));
}

TEST(RequestHistoryTest, ANewClientsRetryIsNotTakenForAForgottenOnes) {
  RequestHistory history;
  const RequestId fresh{.client = 1, .number = 1, .retry = true};
  uint64_t client = 100;
  for (; client < 100 + RequestHistory::named_clients; ++client) history.remember(client, 1, "", 0);
  EXPECT_EQ(history.recall(fresh, 0), std::nullopt);
  EXPECT_THAT(error_of([&] { history.recall({100, 1}, 0); }), HasSubstr("too old to tell"));

  for (; history.unnamed_at == std::nullopt; ++client) history.remember(client, 1, "", 0);
  EXPECT_THAT(error_of([&] { history.recall(fresh, 0); }), HasSubstr("too old to tell"));
  EXPECT_EQ(history.recall(fresh, RequestHistory::longest_retry_milliseconds), std::nullopt);
}

TEST(RequestHistoryTest, LargeResultsPushOutOlderOnes) {
  RequestHistory history;
  const std::string large(RequestHistory::kept_result_bytes + 1, 'x');
  history.remember(1, 1, "small", 0);
  history.remember(2, 1, large, 0);
  EXPECT_EQ(history.recall({2, 1}, 0), large);
  EXPECT_THAT(error_of([&] { history.recall({1, 1}, 0); }), HasSubstr("too old to tell"));
  history.remember(2, 2, "small", 0);
  EXPECT_EQ(history.result_bytes, 5);
}

TEST_F(StoreTest, WritesDuringAChangeOfSchemaWaitForTheNewOne) {
  table.write({put("a", "displaced", 1), put("a", "kept", 2)});
  const Schema raised{{{.name = "f", .versions = 5}}};
  std::future<void> write;
  table.store->change_schema({&table.region, 1}, raised, [&] {
    write = table.start(table.region, {put("a", "new", 3)});
    EXPECT_EQ(write.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
    table.schema = raised;
  });
  write.get();
  EXPECT_EQ(table.read()["a"], "f:q@3=new f:q@2=kept ");
}

TEST_F(StoreTest, ASchemaThatCannotBePublishedDoesNotApply) {
  table.change_schema({{{.name = "f", .versions = 2}}});
  const auto refuse = [] { throw Error(ErrorCode::failed, "no catalog"); };
  EXPECT_EQ(error_of([&] { table.store->change_schema({&table.region, 1}, {{{.name = "f"}}}, refuse); }),
            "no catalog");
  table.write({put("a", "1", 1), put("a", "2", 2)});
  table.compact();
  EXPECT_EQ(table.read()["a"], "f:q@2=2 f:q@1=1 ");
}

TEST_F(StoreTest, AddingANewFamilyRewritesNothing) {
  table.write({put("a", "1")});
  table.change_schema({{{.name = "f"}, {.name = "g"}}});
  EXPECT_EQ(disk.segment_bytes_written, 0);
}

TEST(StoreThreads, ReadersSeeWholeCommitsWhileCountersRiseAndRegionsSplit) {
  constexpr int rounds = 100;
  FakeEnvironment disk;
  Harness table(disk, {.memtable_bytes = 4000});
  table.store->split(table.region, "m");
  const auto run = [](auto round) {
    return std::async(std::launch::async, [round] {
      for (int number = 1; number <= rounds; ++number) round(number);
    });
  };
  const auto count_up = [&](int /*number*/) { table.operate({increment("counter"), increment("tally")}); };
  std::future<void> threads[] = {
      run(count_up), run(count_up), run([&](int number) {
        const std::string value = std::to_string(number);
        table.commit(static_cast<CommitId>(number), {{put("a", value)}, {put("z", value)}});
        if (number % 25 == 0)
          table.store->split(table.part_ids().back(), "n" + std::to_string(1000 + number));
      }),
      run([&](int number) {
        if (number % 10 == 0) table.compact();
        Rows rows = Harness::read(std::make_shared<storage::TableSnapshot>(
            storage::TableSnapshot{table.schema, 0, table.store->snapshot({&table.region, 1})}));
        EXPECT_EQ(rows["a"], rows["z"]);
      })};
  for (std::future<void>& thread : threads) thread.get();
  table.reopen();
  EXPECT_THAT(table.operate({increment("tally", 0)})[0].values,
              ElementsAre(stored_long(2 * int64_t{rounds})));
  EXPECT_THAT(table.warnings(), IsEmpty());
}

TEST(StoreOnDisk, GoesOnInTheSameLogFileAfterARestart) {
  const ScratchFolder scratch;
  for (size_t session = 0; session < 3; ++session) {
    storage::Store store(Environment::system(), scratch.path() / "store",
                         {.warn = [](const std::string& warning) { ADD_FAILURE() << warning; }});
    EXPECT_EQ(store.regions().size(), session);
    store.create_regions(std::vector<KeyRange>(1));
    EXPECT_THAT(store.check(), IsEmpty());
  }
  EXPECT_EQ(Environment::system().list(scratch.path() / "store/log").size(), 1);
}

}  // namespace
}  // namespace rowmill::test
