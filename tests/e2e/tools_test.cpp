// The bundled tools and examples against answers that are worked out here.
#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using Table = std::map<std::string, std::map<std::string, std::string>>;

std::string as_scanned(const Table& table) {
  std::string text;
  for (const auto& [row, cells] : table) {
    for (const auto& [column, value] : cells) text += fmt::format("{}\t{}\t{}\n", row, column, value);
  }
  return text;
}

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

class Tools : public ServedTest {
 protected:
  static Words job(const std::string& name, const Words& options = {}) {
    return Words{"run", name, "--input", "table:t", "--output", "table:out", "--replace"} + options;
  }

  static std::string result_of(const Words& run) {
    ok(run);
    return ok({"scan", "out"});
  }

  // However the work is shared out.
  static void expect_result(const Words& run, const Table& expected) {
    ASSERT_FALSE(expected.empty());
    for (const Words& options : {Words{}, Words{"--workers", "2", "--reducers", "3", "--no-combiner"}})
      EXPECT_TRUE(result_of(run + options) == as_scanned(expected)) << testing::PrintToString(run + options);
  }

  void import(const std::string& table, const std::string& columns, const std::string& lines) const {
    write("rows.tsv", lines);
    ok({"import", table, "rows.tsv", "--columns", columns});
  }

  // Three rows in two regions, partly flushed, with versions and a deleted row.
  static void make_history() {
    ok({"create", "t", "a", "b", "--versions", "3", "--splits", "r2", "--type", "a:n=int"});
    ok({"put", "t", "r1", "a:n=1", "a:s=\\x00\\xFF", "b:=x", "--timestamp", "10"});
    ok({"put", "t", "r1", "a:n=2", "--timestamp", "20"});
    ok({"put", "t", "gone", "a:n=9", "--timestamp", "10"});
    ok({"flush", "t"});
    ok({"put", "t", "r1", "a:n=3", "--timestamp", "30"});
    ok({"put", "t", "r2", "a:n=4", "--timestamp", "10"});
    ok({"put", "t", "s\\x09", "b:e=", "--timestamp", "40"});
    ok({"delete", "t", "gone"});
  }

  static std::string history_of(const std::string& table) {
    return ok({"scan", table, "--versions", "9", "--timestamps"});
  }

  std::mt19937 random{1};
};

TEST_F(Tools, RowCountCountsTheRowsOfTheScan) {
  make_history();
  EXPECT_THAT(summary_of(job("row-count")), ContainsRegex("[^_]ROWS[ \t]+3\n"));
  EXPECT_EQ(ok({"scan", "out"}), "total\tcount:rows\t3\n");
  EXPECT_EQ(result_of(job("row-count", {"--prefix", "r", "-D", "expected=2"})), "total\tcount:rows\t2\n");
  EXPECT_EQ(result_of(job("row-count", {"--columns", "b:e"})), "total\tcount:rows\t1\n");
  EXPECT_EQ(result_of(job("row-count", {"--time-range", "20,35"})), "total\tcount:rows\t1\n");
  EXPECT_THAT(fails(1, job("row-count", {"-D", "expected=4"})), HasSubstr("there are 3 rows"));
  ok({"run", "row-count", "--input", "table:t", "--output", "text:report"});
  EXPECT_EQ(shell("cat report/part-*").out, "total\t3\n");
}

TEST_F(Tools, CountsOfNoRowsAreZero) {
  ok({"create", "t", "a"});
  EXPECT_EQ(result_of(job("row-count")), "total\tcount:rows\t0\n");
  EXPECT_EQ(result_of(job("cell-count")), "total\tcount:cells\t0\ntotal\tcount:rows\t0\n");
  EXPECT_THAT(fails(1, job("row-count", {"-D", "expected=1"})), HasSubstr("there are 0 rows"));
  ok({"put", "t", "r", "a:q=1"});
  EXPECT_EQ(result_of(job("row-count", {"--start", "x", "--stop", "x"})), "total\tcount:rows\t0\n");
  EXPECT_EQ(result_of(job("row-count", {"--start", "x", "--prefix", "r"})), "total\tcount:rows\t0\n");
}

TEST_F(Tools, CellCountCountsEveryVersion) {
  make_history();
  Table expected;
  for (const auto& [name, rows, cells] : {std::tuple{"total", 3, 7},
                                          {"family a", 2, 5},
                                          {"family b", 2, 2},
                                          {"column a:n", 2, 4},
                                          {"column a:s", 1, 1},
                                          {"column b:", 1, 1},
                                          {"column b:e", 1, 1}})
    expected[name] = {{"count:rows", std::to_string(rows)}, {"count:cells", std::to_string(cells)}};
  EXPECT_EQ(result_of(job("cell-count")), as_scanned(expected));
  EXPECT_THAT(summary_of(job("cell-count")),
              AllOf(ContainsRegex("[^_]ROWS[ \t]+3\n"), ContainsRegex("[^_]CELLS[ \t]+7\n")));
  EXPECT_THAT(result_of(job("cell-count", {"--versions", "1"})), HasSubstr("total\tcount:cells\t5\n"));

  expected["row r1"] = {{"versions:a:n", "3"}, {"versions:a:s", "1"}, {"versions:b:", "1"}};
  expected["row r2"] = {{"versions:a:n", "1"}};
  expected["row s\\x09"] = {{"versions:b:e", "1"}};
  EXPECT_EQ(result_of(job("cell-count", {"-D", "per-row=true"})), as_scanned(expected));
  ok({"run", "cell-count", "--input", "table:t", "--output", "text:report"});
  EXPECT_THAT(shell("cat report/part-*").out, HasSubstr("column a:n\tcount:cells\t4\n"));
}

TEST_F(Tools, CountsAndCopiesOfManyRowsAreExact) {
  Table table;
  std::string lines;
  size_t cells = 0;
  for (int number = 0; number < 20'000; ++number) {
    const std::string row = fmt::format("{:x}-{}", random(), number);
    const std::string note = random() % 3 == 0 ? "" : std::to_string(random() % 50);
    lines += fmt::format("{}\t{}\t{}\n", row, number, note);
    table[row]["a:n"] = std::to_string(number);
    if (!note.empty()) table[row]["b:note"] = note;
    cells += table[row].size();
  }
  ok({"create", "t", "a", "b", "--splits", "4,9"});
  import("t", "ROW,a:n=long,b:note", lines);
  EXPECT_EQ(result_of(job("row-count", {"--workers", "2"})), "total\tcount:rows\t20000\n");
  EXPECT_THAT(result_of(job("cell-count", {"--workers", "2"})),
              HasSubstr(fmt::format("total\tcount:cells\t{}\n", cells)));
  ok({"disable", "out"});
  ok({"drop", "out"});
  EXPECT_TRUE(result_of(job("copy-table", {"--workers", "2"})) == as_scanned(table));
}

TEST_F(Tools, ACopyKeepsVersionsTimestampsSettingsAndTypes) {
  make_history();
  ok({"alter", "t", "unused", "--ttl", "3600"});
  ok(job("copy-table"));
  EXPECT_EQ(history_of("out"),
            "r1\ta:n\t3\t30\nr1\ta:n\t2\t20\nr1\ta:n\t1\t10\nr1\ta:s\t\\x00\\xFF\t10\nr1\tb:\tx\t10\n"
            "r2\ta:n\t4\t10\ns\\x09\tb:e\t\t40\n");
  EXPECT_EQ(shell("rowmill describe out | cut -f 3-").out,
            "a\t3\t0\t\ta:n=int\nb\t3\t0\t\t\nunused\t1\t0\t3600\t\n");
}

TEST_F(Tools, ACopyChoosesAndRenamesFamilies) {
  make_history();
  ok(job("copy-table", {"-D", "families=a:b", "--versions", "2", "--stop", "r2"}));
  EXPECT_EQ(history_of("out"), "r1\tb:n\t3\t30\nr1\tb:n\t2\t20\nr1\tb:s\t\\x00\\xFF\t10\n");
  ok(job("copy-table", {"-D", "families=a:z,b", "--time-range", "15,50", "--columns", "a:n,b"}));
  EXPECT_EQ(history_of("out"), "r1\tz:n\t3\t30\nr1\tz:n\t2\t20\ns\\x09\tb:e\t\t40\n");

  EXPECT_THAT(fails(1, job("copy-table", {"-D", "families=c"})), HasSubstr("'c', which is no family of t"));
  EXPECT_THAT(fails(1, job("copy-table", {"-D", "families=a:b,b"})), HasSubstr("two families to 'b'"));
  EXPECT_THAT(fails(1, job("copy-table", {"-D", "families=a:"})), HasSubstr("family"));
  write("lines", "x\n");
  EXPECT_THAT(fails(1, {"run", "copy-table", "--input", "text:lines", "--output", "table:new"}),
              HasSubstr("table:NAME"));
}

TEST_F(Tools, ACopyIntoATableSaysWhatItCannotKeep) {
  make_history();
  ok({"create", "out", "a", "b"});
  ok({"put", "out", "old", "b:q=stays"});
  EXPECT_THAT(summary_of({"run", "copy-table", "--input", "table:t", "--output", "table:out", "--merge"}),
              HasSubstr("the family a of out keeps only 1 of up to 3 versions"));
  EXPECT_EQ(ok({"scan", "out", "--stop", "r2", "--columns", "a:n,b:q"}), "old\tb:q\tstays\nr1\ta:n\t3\n");
  ok({"create", "other", "a", "b", "--type", "a:n=double"});
  EXPECT_THAT(fails(1, {"run", "copy-table", "--input", "table:t", "--output", "table:other"}),
              HasSubstr("a:n"));
}

TEST_F(Tools, AJoinOnARowKeyKeepsTheLeftKeys) {
  std::map<std::string, std::string> names;
  std::string customers;
  for (int number = 0; number < 300; number += 2)
    customers +=
        fmt::format("{}\t{}\n", number, names[std::to_string(number)] = fmt::format("name {}", random()));
  import("u", "ROW,cf:name", customers);
  Table inner;
  Table outer;
  std::string orders;
  for (int number = 0; number < 3000; ++number) {
    const std::string row = fmt::format("o{}", number);
    const std::string customer = number % 100 == 0 ? "" : std::to_string(random() % 200);
    orders += fmt::format("{}\t{}\t{}.5\n", row, customer, number);
    outer[row]["left_cf:money"] = fmt::format("{}.5", number);
    if (!customer.empty()) outer[row]["left_cf:customer"] = customer;
    if (!names.contains(customer)) continue;
    outer[row]["right_cf:name"] = names[customer];
    inner[row] = outer[row];
  }
  import("t", "ROW,cf:customer=int,cf:money=double", orders);
  const Words join = job("join", {"--input", "table:u", "-D", "left=cf:customer"});
  expect_result(join, inner);
  expect_result(join + Words{"-D", "outer=true"}, outer);
  EXPECT_THAT(summary_of(join + Words{"-D", "outer=true"}),
              ContainsRegex(fmt::format("UNMATCHED_ROWS[ \t]+{},?{:03}\n", (3000 - inner.size()) / 1000,
                                        (3000 - inner.size()) % 1000)));
}

TEST_F(Tools, AJoinOnColumnsGivesEveryPair) {
  std::map<std::string, std::string> tags;
  std::string lines;
  for (int number = 0; number < 120; ++number) {
    const std::string row = fmt::format("r{}", number);
    lines += fmt::format("{}\t{}\n", row, tags[row] = std::string(1 + random() % 5, 'x'));
  }
  import("t", "ROW,cf:tag", lines);
  Table pairs;
  for (const auto& [left, left_tag] : tags) {
    for (const auto& [right, right_tag] : tags) {
      if (left_tag == right_tag)
        pairs[fmt::format("{}|{}", left, right)] = {{"left_cf:tag", left_tag}, {"right_cf:tag", right_tag}};
    }
  }
  expect_result(job("join", {"--input", "table:t", "-D", "left=cf:tag", "-D", "right=cf:tag"}), pairs);
}

TEST_F(Tools, NoTwoJoinedPairsShareAKey) {
  import("t", "ROW,cf:k", "a\t1\na|b\t1\na%7Cb\t1\nalone\t2\n");
  import("u", "ROW,cf:k=long", "b|c\t1\nc\t1\n");
  const Words join =
      job("join", {"--input", "table:u", "-D", "left=cf:k", "-D", "right=cf:k", "-D", "outer=true"});
  Table expected{{"alone|", {{"left_cf:k", "2"}}}};
  for (const char* row : {"a|b|c", "a|c", "a%7Cb|b|c", "a%7Cb|c", "a%257Cb|b|c", "a%257Cb|c"})
    expected[row] = {{"left_cf:k", "1"}, {"right_cf:k", "1"}};
  expect_result(join, expected);
  ok({"run", "join", "--input", "table:t", "--input", "table:u", "--output", "text:pairs", "-Dleft=cf:k",
      "-Dright=cf:k"});
  EXPECT_THAT(shell("cat pairs/part-*").out, HasSubstr("a|c\tleft_cf:k\t1\na|c\tright_cf:k\t1\n"));
  EXPECT_THAT(fails(1, job("join")), HasSubstr("--input number 2"));
  EXPECT_THAT(fails(1, job("join", {"--input", "table:u", "-D", "left=typo:k"})), HasSubstr("typo"));
}

TEST_F(Tools, TopNKeepsTheGreatestAndBreaksTiesByRow) {
  std::map<std::string, std::set<std::pair<int, std::string>>> groups;
  std::string lines;
  for (int number = 0; number < 10'000; ++number) {
    const std::string row = fmt::format("r{}", number);
    const std::string group = std::to_string(number < 3 ? 99 : random() % 40);
    const int score = static_cast<int>(random() % 60) - 50;
    lines += fmt::format("{}\t{}\t{}\n", row, group, score);
    groups[group].emplace(-score, row);
  }
  Table expected;
  for (const auto& [group, ranked] : groups) {
    for (int rank = 0; const auto& [negated, row] : ranked) {
      if (++rank > 12) break;
      expected[fmt::format("{}:{:02}", group, rank)] = {{"top:row", row},
                                                        {"top:value", std::to_string(-negated)}};
    }
  }
  ok({"create", "t", "cf", "--splits", "r3,r7"});
  import("t", "ROW,cf:group=short,cf:score=double", lines + "no group\t\t1\nno score\t1\t\nnan\t1\tnan\n");
  const Words top = job("top-n", {"-D", "group=cf:group", "-D", "by=cf:score", "-D", "n=12"});
  expect_result(top, expected);
  EXPECT_THAT(summary_of(top), ContainsRegex("SKIPPED_RECORDS[ \t]+3\n"));
}

TEST_F(Tools, TopNComparesTextAsNumbersAndLongsExactly) {
  import("t", "ROW,cf:group,cf:text,cf:long=long",
         "a\tg\t9\t9223372036854775806\nb\tg\t10\t9223372036854775807\nc\tg\t9.5\t-1\n");
  const auto top = [](const std::string& column, const std::string& count) {
    return Words{"run", "top-n",          "--input", "table:t",         "--output", "table:" + column,
                 "-D",  "group=cf:group", "-D",      "by=cf:" + column, "-D",       "n=" + count};
  };
  ok(top("text", "2"));
  EXPECT_EQ(ok({"scan", "text"}),
            "g:1\ttop:row\tb\ng:1\ttop:value\t10\ng:2\ttop:row\tc\ng:2\ttop:value\t9.5\n");
  ok(top("long", "1"));
  EXPECT_EQ(ok({"scan", "long"}), "g:1\ttop:row\tb\ng:1\ttop:value\t9223372036854775807\n");
  EXPECT_THAT(fails(1, top("group", "1")), AllOf(HasSubstr("'g', which is no number"), HasSubstr("row '")));
  EXPECT_THAT(fails(1, top("group", "0")), HasSubstr("1 or more"));
}

}  // namespace
}  // namespace rowmill::test
