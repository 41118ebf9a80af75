// Writes on which the differential test found HBase to differ; see docs/hbase-differences.md.
#include <gtest/gtest.h>

#include "tests/storage/harness.hpp"

namespace rowmill::test {
namespace {

class HBaseCases : public testing::Test {
 protected:
  static Mutation marker(CellKind kind, int64_t timestamp) {
    return {kind, "f", kind == CellKind::delete_version ? "q" : "", timestamp};
  }
  void remove(CellKind kind, int64_t timestamp) const { table.write({{"r", {marker(kind, timestamp)}}}); }

  static constexpr int64_t future = 4'000'000'000'000;
  FakeEnvironment disk;
  Harness table{disk};
};

TEST_F(HBaseCases, EachChangeOfOneCallCountsInItsTurn) {
  table.write({put("r", "old", 5)});
  table.write({{"r", {marker(CellKind::delete_family, 9), marker(CellKind::delete_family, 1)}}});
  EXPECT_EQ(table.values(), "");
  table.write({{"r", {marker(CellKind::delete_family, 9), put("r", "new", 5).mutations[0]}}});
  EXPECT_EQ(table.values(), "r=new ");
}

TEST_F(HBaseCases, ADeletedVersionFreesItsPlaceForGood) {
  table.write({put("r", "deleted", 4)});
  remove(CellKind::delete_family_version, 4);
  table.write({put("r", "kept", 1)});
  remove(CellKind::delete_family, 0);
  EXPECT_EQ(table.values(), "r=kept ");
}

TEST_F(HBaseCases, ACompactionKeepsAnExpiredVersionThatADeleteMayUncover) {
  table.change_schema({{{.name = "f", .versions = 3, .min_versions = 1, .ttl_seconds = 1}}});
  disk.now += 10'000;
  table.write({put("r", "expired", 1), put("r", "fresh", future)});
  table.compact();
  EXPECT_EQ(table.read(), (Rows{{"r", describe("f", "q", future, "fresh")}}));
  remove(CellKind::delete_version, future);
  EXPECT_EQ(table.values(), "r=expired ");
}

TEST_F(HBaseCases, DeletesReachTheEmptyQualifier) {
  table.write({{"r", {{CellKind::put, "f", "", 2, "value"}}}});
  table.write({{"r", {{CellKind::delete_version, "f", "", 1}}}});
  EXPECT_EQ(table.values(), "r=value ");
  remove(CellKind::delete_family, 2);
  EXPECT_EQ(table.values(), "");
}

TEST_F(HBaseCases, UpdatesOfOneColumnAddUpAtItsTimestamp) {
  table.write({put("r", "a", future)});
  const Update append{UpdateKind::append, "f", "q", 0, "b"};
  table.operate({{.row = "r", .updates = {append, append}}});
  EXPECT_EQ(table.read(), (Rows{{"r", describe("f", "q", future, "abb")}}));
}

TEST_F(HBaseCases, AConditionalDeleteRemovesTheFutureCellThatItTested) {
  table.write({put("r", "a", future)});
  table.operate(
      {{"r", Condition{"f", "q", Relation::equal, "a"}, {marker(CellKind::delete_family, timestamp_now)}}});
  EXPECT_EQ(table.values(), "");
}

}  // namespace
}  // namespace rowmill::test
