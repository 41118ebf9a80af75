#include "kernel/base/pack.hpp"

#include <gtest/gtest.h>

#include "kernel/base/cell_page.hpp"
#include "kernel/wire/frame.hpp"
#include "kernel/wire/messages.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill {
namespace {

using namespace std::string_literals;
using test::error_of;

TEST(Pack, StructsComeBackAsTheyWent) {
  Schema schema;
  schema.ensure("b").types["\xFF\0q"s] = Type::float64;
  schema.ensure("a").ttl_seconds = 7;
  EXPECT_EQ(from_packed<Schema>(to_packed(schema).view()), schema);
}

TEST(Pack, IgnoresUnknownKeysAndKeepsDefaults) {
  const auto family = from_packed<Family>("\x82\xA4name\xA1x\xA5other\x01");
  EXPECT_EQ(family, Family{.name = "x"});
}

TEST(Pack, NamesTheFieldThatIsWrong) {
  EXPECT_EQ(error_of([] { from_packed<Family>("\x81\xA8versions\xA1x"); }),
            "versions: expected an integer of 0 or more");
  EXPECT_EQ(error_of([] { from_packed<Family>("\x81\xA8versions\xCF\1\0\0\0\0\0\0\0"s); }),
            "versions: the number is out of range");
}

TEST(Pack, RefusesClaimedLengthsDeepNestingAndLeftovers) {
  for (const std::string& bytes :
       {""s, "\xDD\xFF\xFF\xFF\xFF"s, "\xC6\xFF\xFF\xFF\xFF"s, "\x01\x02"s, "\xC1"s}) {
    EXPECT_EQ(error_of([&] { PackedDocument{bytes}; }), "expected one whole MessagePack value");
  }
  EXPECT_EQ(error_of([] { PackedDocument{std::string(100'000, '\x91') + '\1'}; }),
            "expected at most 16 levels of nesting");
}

TEST(Frame, CarriesAPageThatIsReadInPlace) {
  CellPageBuilder builder;
  builder.add({"row", "f", "q", 12, "value"});
  const Buffer bytes = wire::encode(9, wire::Page{std::move(builder).finish(), 3});
  const wire::Frame frame({bytes.view(), nullptr});
  EXPECT_EQ(frame.id(), 9U);
  const auto page = frame.as<wire::Page>();
  check_cell_page(page.cells);
  const PageCell cell = page_cell(page.cells, 0);
  EXPECT_EQ(cell.timestamp, 12);
  EXPECT_EQ(cell.value, "value");
  EXPECT_EQ(cell.value.data(), bytes.data() + bytes.view().find("value"));
}

TEST(Frame, RefusesAColumnThatPointsOutsideItsData) {
  std::vector<ColumnBuilder> columns(1);
  columns[0].add("abc");
  std::string bytes(to_packed(Batch::of(std::move(columns))).view());
  bytes[bytes.find("\3\0\0\0"s)] = 4;
  EXPECT_EQ(error_of([&] { from_packed<Batch>(bytes); }), "a column points outside its data");
}

}  // namespace
}  // namespace rowmill
