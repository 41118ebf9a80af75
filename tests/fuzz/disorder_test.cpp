// Files whose checksums are right, but which no writer would have made.
#include <gmock/gmock.h>

#include "storage/log/record.hpp"
#include "tests/fuzz/targets/target.hpp"
#include "tests/storage_read/tables.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::fuzz {
namespace {

using namespace storage::test;
using test::error_of;
using testing::HasSubstr;

// What reading the segment says once the first `from` in it has become `to`.
std::string error_after_change(const Writes& writes, std::string_view from, std::string_view to) {
  std::string image = segment_image(writes);
  image.replace(image.find(from), from.size(), to);
  return error_of([&] { segment_target.read(image); });
}

TEST(Disorder, OfRowsIsDamage) {
  // Keys this long are stored whole.
  const std::string suffix(storage::max_prefixed_key_bytes, 'k');
  Writes writes;
  for (size_t row = 0; row < 50; ++row) writes[key_of(row) + suffix] = {put("f", "a", 1, "v")};
  for (size_t row = 0; row < 50; ++row) {
    EXPECT_EQ(error_after_change(writes, key_of(row), key_of(row < 25 ? row + 20 : row - 20)),
              "test.segment: block 0 is damaged: its rows are out of order");
  }
}

TEST(Disorder, OfBlocksIsDamage) {
  const Writes writes{{"ant", {put("f", "a", 1, "v")}}, {"bee", {put("f", "a", 1, "v")}}};
  std::string image = segment_image(writes);
  image.replace(image.rfind("antbee"), 6, "beeant");
  EXPECT_EQ(error_of([&] { segment_target.read(image); }),
            "test.segment: damaged: its blocks are out of order");
}

TEST(Disorder, OfColumnsIsDamage) {
  Writes writes;
  const std::vector cells{put("f", "first", 1, "v"), put("f", "second", 1, "v")};
  writes["a"] = cells;
  EXPECT_THAT(error_after_change(writes, "first", "third"),
              HasSubstr("damaged: a row's cells are out of order"));
  for (size_t row = 0; row < 20; ++row) writes[key_of(row)] = cells;
  EXPECT_THAT(error_after_change(writes, "first", "third"),
              HasSubstr("damaged: its columns are out of order"));
}

TEST(Disorder, ALoggedRowWithoutAKeyIsDamage) {
  Buffer rows;
  std::vector<storage::Cell> cells{{"f", "q", "v"}};
  append_row(rows, "", cells);
  std::string_view rest = rows.view();
  EXPECT_EQ(error_of([&] { take_row(rest, cells); }), "damaged: a row has no key");
}

}  // namespace
}  // namespace rowmill::fuzz
