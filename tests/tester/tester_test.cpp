#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <rowmill/tester.hpp>

#include "tests/support/scratch.hpp"

namespace rowmill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string failure_of(const Tester& tester) {
  return test::error_of([&] { tester.run(); });
}

// Totals each name's amounts, and logs its tasks.
struct Totals {
  using Value = int64_t;
  using Combiner = Sum;

  explicit Totals(Setup& job)
      : name(job.field("name")), amount(job.field<int64_t>(1)), total(job.writes<int32_t>("cf:total")) {
    if (job.param_as<bool>("hash", "false")) job.partition_by_hash();
    job.note("a note");
  }
  void map(const Row& record, Emitter<Value>& out) const {
    const auto value = record.get(amount);
    value ? out.emit(*record.get(name), *value) : out.skip();
  }
  void setup(Output& out) const { out.log("begin"); }
  void reduce(std::string_view key, Values<Value> values, Output& out) const {
    out.log(std::string(key) + " x" + std::to_string(values.size()));
    out.put(key, total, sum(values));
  }
  void cleanup(Emitter<Value>& out) const { out.count("MAP_TASKS"); }

  Input<std::string_view> name;
  Input<int64_t> amount;
  Target<int32_t> total;
};

Tester totals(std::vector<TestRecord> records = {{"b", "1"}, {"a", "2"}, {"b", "3"}, {"c"}, {"b", "4"}}) {
  return Tester::of<Totals>().input_records(std::move(records), {"Name", "amount"});
}

TEST(Tester, GivesTheOutputCountersNotesAndLog) {
  const TestResult result = totals().run();
  EXPECT_EQ(result.output().text(), "a\tcf:total\t2\nb\tcf:total\t8\n");
  EXPECT_EQ(result.output().get<int32_t>("b", "cf:total"), 8);
  EXPECT_EQ(result.output().get<int32_t>("c", "cf:total"), std::nullopt);
  EXPECT_THAT(test::error_of([&] { result.output().get<float>("b", "cf:total"); }),
              HasSubstr("has the type int, not float"));
  EXPECT_EQ(result.counter("MAP_INPUT_RECORDS"), 5);
  EXPECT_EQ(result.counter("SKIPPED_RECORDS"), 1);
  EXPECT_THAT(result.notes, ElementsAre("a note"));
  EXPECT_THAT(result.log, ElementsAre("begin", "a x1", "b x1"));
}

TEST(Tester, CombinesWithinATaskUnlessToldNotTo) {
  EXPECT_THAT(totals().combiner(false).run().log, ElementsAre("begin", "a x1", "b x3"));
  const TestResult result = totals().records_per_task(3).run();
  EXPECT_THAT(result.log, ElementsAre("begin", "a x1", "b x2"));
  EXPECT_EQ(result.counter("MAP_TASKS"), 2);
  EXPECT_EQ(result.output().text(), totals().run().output().text());
}

TEST(Tester, SharesKeysOutInRangesOrAsTheJobSays) {
  EXPECT_THAT(totals().reducers(2).run().log, ElementsAre("begin", "a x1", "begin", "b x1"));
  // Hadoop's hashes of "a" and "b" are 128 and 129.
  EXPECT_THAT(totals().reducers(3).param("hash", "true").run().log,
              ElementsAre("begin", "b x1", "begin", "begin", "a x1"));
}

TEST(Tester, AFailureNamesTheRecord) {
  EXPECT_THAT(failure_of(totals({{"a", "1"}, {"a", "x"}})),
              HasSubstr("input.tsv: line 3: field 1 holds 'x'"));
  EXPECT_THAT(failure_of(totals({{"big", "3000000000"}})),
              HasSubstr("reducing key 'big': 3000000000 is too large"));
  EXPECT_THAT(failure_of(totals({{"a", "9223372036854775807"}, {"a", "1"}})),
              HasSubstr("a sum is too large"));
}

TEST(Tester, RefusesWhatARunWould) {
  EXPECT_THAT(failure_of(Tester::of<Totals>()), HasSubstr("a job needs an input"));
  EXPECT_THAT(failure_of(totals().param("hsah", "1")), HasSubstr("no parameter 'hsah'"));
  EXPECT_THAT(failure_of(totals().side_file("x", "")), HasSubstr("no side file 'x'"));
  EXPECT_THAT(failure_of(totals().input_lines({"a"})), HasSubstr("the header has no field 'name'"));
  EXPECT_THAT(failure_of(totals().output_folder("a").output_folder("b")),
              HasSubstr("nothing that it writes to 'b'"));
  Tester of_a_table = Tester::of<Totals>();
  of_a_table.input_table();
  EXPECT_THAT(failure_of(of_a_table), HasSubstr("the job reads files"));
  Tester contradicting = totals();
  contradicting.output_table().put("a", "cf:total", 1.5);
  EXPECT_THAT(failure_of(contradicting), HasSubstr("has the type double, not int"));
}

// Each user's name, and then their orders from the dearest down.
struct Join {
  using Value = std::string;
  using Key = int32_t;
  using Order = Descending<double>;

  explicit Join(Setup& job)
      : name(job.input(0).reads("info:name")),
        user(job.input(1).field<int32_t>(0)),
        price(job.input(1).field<double>(1)),
        lines(job.writes_lines()) {}
  void map(const Row& row, Emitter<Value, Key, Order>& out) const {
    if (row.input() == 0) return out.emit(*parse_number<Key>(row.key()), {INFINITY}, *row.get(name));
    if (row.get(name)) throw std::logic_error("another input's column is present");
    out.emit(*row.get(user), {*row.get(price)},
             std::string(row.file()) + "@" + std::to_string(row.position()));
  }
  void reduce(Key key, Values<Value> values, Output& out) const {
    std::string line = std::to_string(key);
    for (const std::string& value : values) line.append(" ").append(value);
    out.write(lines, line);
  }

  Input<std::string_view> name;
  Input<int32_t> user;
  Input<double> price;
  TargetLines lines;
};

TEST(Tester, JoinsInputsWithTypedKeysInSecondaryOrder) {
  Tester tester = Tester::of<Join>();
  tester.input_table("users").put("10", "info:name", "Ann").put("9", "info:name", "Bo");
  tester.input_records({{"10", "1"}, {"10", "5"}, {"-1", "2"}, {"10", "5"}}, {}, "o");
  EXPECT_THAT(failure_of(tester), HasSubstr("call output_folder()"));
  EXPECT_THAT(tester.output_folder().run().lines(), ElementsAre("-1 o@10", "9 Bo", "10 Ann o@5 o@15 o@0"));
}

// Moves the rows that a side file names to a second table, with their city's country.
struct Archive {
  explicit Archive(Setup& job)
      : names(job.side_file("names", "the rows to move")),
        cells(job.reads_cells(2)),
        cities(job.looks_up("cities")),
        source(job.writes_table()),
        archive(job.output(1).writes_table()) {
    job.selects("info");
    job.row_range("b", "y");
    if (job.param_as<bool>("filter", "false")) job.filter("PrefixFilter('b')");
  }
  void map(const Row& row, Output& out) const {
    if (names.find(row.key()) == std::string::npos) return;
    for (const Cell cell : row.get(cells)) out.put(row.key(), archive, cell);
    if (const auto city = out.get(cities, row.get(cells).find("info", "city")->value, "geo:country"))
      out.put(row.key(), archive, *city->cells().begin());
    out.erase(row.key(), source);
  }

  std::string names;
  Input<Cells> cells;
  Lookup cities;
  TargetTable source;
  TargetTable archive;
};

Tester archive() {
  Tester tester = Tester::of<Archive>();
  MemoryTable& people = tester.input_table("people");
  for (const char* row : {"ann", "cy", "di", "zed"}) people.put(row, "info:city", "Nowhere");
  people.put("bo", "info:city", "Rome", 1)
      .put("bo", "info:city", "Bern", 2)
      .put("bo", "info:city", "Oslo", 3);
  people.put("bo", "other:x", "y");
  tester.output_table("people");
  tester.output_table("archive").put("old", "info:city", "Ur");
  return tester.side_file("names", "ann bo cy zed");
}

TEST(Tester, RunsAMapOnlyJobWithLookupsDeletesAndTwoOutputs) {
  Tester tester = archive();
  EXPECT_THAT(failure_of(tester), HasSubstr("no table 'cities'"));
  tester.table("cities").put("Oslo", "a:b", "c").put("Oslo", "geo:country", "Norway");
  const TestResult result = tester.run();
  EXPECT_THAT(result.output(0).rows(), ElementsAre("ann", "di", "zed"));
  EXPECT_EQ(result.output(1).text(),
            "bo\tgeo:country\tNorway\nbo\tinfo:city\tOslo\ncy\tinfo:city\tNowhere\nold\tinfo:city\tUr\n");
  const std::vector<Cell> cells = result.output(1).cells("bo");
  ASSERT_EQ(cells.size(), 3U);
  EXPECT_EQ(cells[2].value, "Bern");
  EXPECT_EQ(cells[2].timestamp, 2);
  EXPECT_EQ(tester.table("people").rows().size(), 5U);
}

TEST(Tester, RefusesAFilterThatNothingStandsInFor) {
  Tester tester = archive().param("filter", "true");
  tester.table("cities");
  EXPECT_THAT(failure_of(tester), HasSubstr("cannot apply the job's filter PrefixFilter('b')"));
  EXPECT_EQ(tester.ignore_filters().run().counter("MAP_INPUT_RECORDS"), 3);
  tester.filter_rows([](uint32_t /*input*/, std::string_view row, Cells /*cells*/) { return row[0] == 'b'; });
  EXPECT_THAT(tester.run().output(1).rows(), ElementsAre("bo", "old"));
  EXPECT_THAT(tester.run().filters, ElementsAre("PrefixFilter('b')"));
}

TEST(MemoryTable, ADeleteHidesOnlyWhatItCoversAndWhatCameBefore) {
  const auto left_after = [](const Cell& marker) {
    MemoryTable table;
    for (const char* column : {"f:a", "f:b", "g:a"}) table.put("r", column, "", 1).put("r", column, "", 2);
    table.apply("r", marker);
    std::string left;
    for (const Cell& cell : table.cells("r"))
      left.append(cell.family).append(cell.qualifier).append(std::to_string(cell.timestamp));
    return left;
  };
  EXPECT_EQ(left_after({"f", "a", "", 2, CellKind::delete_version}), "fa1fb2fb1ga2ga1");
  EXPECT_EQ(left_after({"f", "a", "", 2, CellKind::delete_column}), "fb2fb1ga2ga1");
  EXPECT_EQ(left_after({"f", "", "", 2, CellKind::delete_family_version}), "fa1fb1ga2ga1");
  EXPECT_EQ(left_after({"f", "", "", 1, CellKind::delete_family}), "fa2fb2ga2ga1");
  EXPECT_EQ(left_after({.kind = CellKind::delete_family}), "");

  MemoryTable table;
  table.family("f", {.versions = 1}).put("r", "f:a", "old", 1).put("r", "f:a", "new", 2);
  table.apply("r", {"f", "a", "", 2, CellKind::delete_version});
  EXPECT_EQ(table.text(), "");
  EXPECT_EQ(table.put("r", "f:a", "again", 1).get("r", "f:a"), "again");
}

}  // namespace
}  // namespace rowmill
