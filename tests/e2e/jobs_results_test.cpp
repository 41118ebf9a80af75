// The bundled jobs against answers that are worked out here.
#include <fmt/format.h>

#include <map>
#include <random>
#include <sstream>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

template <class Value>
std::string as_scanned(const std::map<std::string, Value>& rows, std::string_view column) {
  std::string text;
  for (const auto& [row, value] : rows) text += fmt::format("{}\t{}\t{}\n", row, column, value);
  return text;
}

// Each job must give its answer however the work is shared out.
class JobResults : public ServedTest {
 protected:
  static void expect_result(const Words& job, const std::string& expected) {
    for (const Words& options : {Words{}, Words{"--workers", "2"}, Words{"--no-combiner", "--reducers", "5"},
                                 Words{"--workers", "3", "--reducers", "2"}}) {
      Words words{"run", "--output", "table:result", "--replace"};
      words.insert(words.begin() + 1, job.begin(), job.end());
      words.insert(words.end(), options.begin(), options.end());
      const std::string summary = summary_of(words);
      SCOPED_TRACE(summary);
      EXPECT_EQ(summary.find("SHUFFLE_REMOTE_BYTES") != std::string::npos,
                !options.empty() && options[0] == "--workers");
      // Not EXPECT_EQ, whose difference of two long texts takes minutes.
      EXPECT_TRUE(ok({"scan", "result"}) == expected);
    }
  }

  std::string word(size_t vocabulary) {
    const size_t number = random() % (1 + random() % vocabulary);
    return fmt::format("{}{}", std::string(number % 23, 'w'), number);
  }

  std::mt19937 random{1};
};

// A table of one column in overlapping segments and the memtable, with overwrites and deletes in each.
class LivedInTable : public JobResults {
 protected:
  void build(const std::string& column, const std::function<std::string()>& key,
             const std::function<std::string()>& value) {
    ok({"create", "t", column.substr(0, column.find(':')), "--splits", "3,70"});
    for (const int lines : {20'000, 3000, 200}) {
      std::string text;
      for (int line = 0; line < lines; ++line) {
        const std::string row = key();
        text += fmt::format("{}\t{}\n", row, rows[row] = value());
      }
      write("t.tsv", text);
      ok({"import", "t", "t.tsv", "--columns", "ROW," + column});
      change(column.substr(0, column.find('=')), value);
    }
    ok({"flush", "t"});
    change(column.substr(0, column.find('=')), value);
  }

  std::map<std::string, std::string> rows;

 private:
  void change(const std::string& column, const std::function<std::string()>& value) {
    const auto any_row = [&] {
      return std::next(rows.begin(), static_cast<ptrdiff_t>(random() % rows.size()));
    };
    const auto overwritten = any_row();
    ok({"put", "t", overwritten->first, column + "=" + (overwritten->second = value())});
    const auto deleted = any_row();
    ok({"delete", "t", deleted->first});
    rows.erase(deleted);
  }
};

TEST_F(LivedInTable, OrderTotals) {
  build(
      "cf1:money=double",
      [&] { return fmt::format("{}:{}0101{}", random() % 3000, 2017 + random() % 3, random() % 9); },
      [&] { return fmt::format("{}.25", random() % 1000); });
  for (const std::string year : {"2018", "2019"}) {
    std::map<std::string, double> totals;
    for (const auto& [key, money] : rows) {
      if (key.find(":" + year) != std::string::npos)
        totals[key.substr(0, key.find(':') + 5)] += std::stod(money);
    }
    expect_result({"order-totals", "--input", "table:t", "-D", "year=" + year},
                  as_scanned(totals, "cf1:total"));
  }
}

TEST_F(LivedInTable, ColumnCount) {
  build("column:source", [&] { return std::to_string(random() % 50'000); }, [&] { return word(150); });
  std::map<std::string, int> counts;
  for (const auto& [key, source] : rows) ++counts[source];
  expect_result({"column-count", "--input", "table:t"}, as_scanned(counts, "column:count"));
}

TEST_F(LivedInTable, Invert) {
  build("info:name", [&] { return std::to_string(random() % 50'000); }, [&] { return word(9000); });
  std::map<std::string, int> seen;
  std::map<std::pair<std::string, std::string>, std::string> cells;
  for (const auto& [key, name] : rows) {
    const int place = ++seen[name];
    cells[{name, place == 1 ? "info:name" : fmt::format("info:name.{}", place)}] = key;
  }
  std::string expected;
  for (const auto& [place, key] : cells)
    expected += fmt::format("{}\t{}\t{}\n", place.first, place.second, key);
  expect_result({"invert", "--input", "table:t"}, expected);
}

TEST_F(JobResults, WordCountOverAFolderAndAFile) {
  std::map<std::string, int> counts;
  for (const char* name : {"books/a.txt", "books/b.txt", "c.txt"}) {
    std::string text;
    for (int index = 0; index < 15'000; ++index) {
      const std::string next = word(8000);
      ++counts[next];
      text += next + std::array{" ", " ", "\t", "  ", "\n", "\r\n\r\n"}[random() % 6];
    }
    write(name, text);
  }
  write("books/_notes.txt", "left out");
  expect_result({"wordcount", "--input", "text:books", "text:c.*"}, as_scanned(counts, "cf:count"));
}

TEST_F(JobResults, UrlCountOverEveryKindOfRcFile) {
  std::map<std::string, int> counts;
  std::istringstream visits(read_file(ROWMILL_TEST_DATA "/rcfile/visits.tsv"));
  for (std::string line, url; std::getline(visits, line);) {
    std::istringstream fields(line);
    for (int field = 0; field <= 4; ++field) std::getline(fields, url, '\t');
    if (!url.empty() && url != "\\N") counts[url] += 6;
  }
  expect_result({"url-count", "--input", "rcfile:" ROWMILL_TEST_DATA "/rcfile/*.rc"},
                as_scanned(counts, "type:count"));
  EXPECT_THAT(ok({"describe", "result"}), HasSubstr("type:count=string"));
}

TEST_F(JobResults, UsersJobsOverADictionaryColumn) {
  std::filesystem::copy(ROWMILL_BUILD_DIR "/test-plugins/sales.so", store_folder / "plugins");
  std::map<std::string, std::pair<int, size_t>> totals;
  std::map<std::string, int> sales;
  std::string text;
  std::string first_sale;
  for (int number = 10'000; number < 30'000; ++number) {
    const std::string shop = number % 10 == 0 ? "" : "s" + word(40);
    const size_t amount = random() % 100'000;
    text += fmt::format("{}\t{}\t{}\n", number, shop, amount);
    if (shop.empty()) continue;
    ++sales[shop];
    if (shop == "s0" && first_sale.empty()) first_sale = std::to_string(number);
    for (const std::string& key : {shop, shop.substr(0, 1)})
      totals[key] = {totals[key].first + 1, std::max(totals[key].second, amount)};
  }
  write("t.tsv", text);
  ok({"import", "t", "t.tsv", "--columns", "ROW,s:shop,s:amount=int"});
  std::map<std::string, std::string> summaries;
  for (const auto& [key, total] : totals) summaries[key] = fmt::format("{} {}", total.first, total.second);
  expect_result({"sales", "--input", "table:t"}, as_scanned(summaries, "s:summary"));
  expect_result({"shops", "--input", "table:t"}, as_scanned(sales, "s:sales"));

  const std::string summary = summary_of({"run", "shops", "--input", "table:t", "--output", "table:r"});
  EXPECT_THAT(summary, ContainsRegex("SKIPPED_RECORDS +2000\n"));
  EXPECT_THAT(summary, ContainsRegex("MAP_OUTPUT_RECORDS +18000\n"));
  EXPECT_THAT(fails(1, {"run", "shops", "--input", "table:t", "--output", "table:none", "-D", "refuse=s0",
                        "--stop", first_sale + "0"}),
              HasSubstr("row '" + first_sale + "' of table 't': refused"));
}

TEST_F(JobResults, RecordsWithoutTheFieldAreSkippedAndCounted) {
  ok({"create", "t", "column"});
  for (const auto& [row, cell] :
       {std::pair{"a", "source=x"}, {"b", "source="}, {"c", "source=\\x5CN"}, {"d", "title=y"}}) {
    ok({"put", "t", row, std::string("column:") + cell});
  }
  EXPECT_THAT(summary_of({"run", "column-count", "--input", "table:t", "--output", "table:r"}),
              ContainsRegex("SKIPPED_RECORDS +3"));
  EXPECT_EQ(ok({"scan", "r"}), "x\tcolumn:count\t1\n");
}

TEST_F(JobResults, ANumberIsNeverTakenForHivesNull) {
  ok({"create", "t", "c", "--type", "c:n=short"});
  ok({"put", "t", "r", "c:n=23630"});
  ok({"run", "column-count", "--input", "table:t", "--output", "table:out", "-D", "column=c:n"});
  EXPECT_EQ(ok({"scan", "out"}), "\\x5CN\tcolumn:count\t1\n");
}

TEST_F(JobResults, ScanOptionsNarrowTheJobsOwnScan) {
  write("t.tsv", "1:2018a\t1\n1:2018b\t2\n1:2019a\t4\n2:2018a\t8\n3:2018a\t16\n");
  ok({"import", "t", "t.tsv", "--columns", "ROW,cf1:money=double"});
  ok({"run", "order-totals", "--input", "table:t", "--output", "table:r", "--stop", "3", "--filter",
      "RowFilter(=, 'substring:A')"});
  EXPECT_EQ(ok({"scan", "r"}), "1:2018\tcf1:total\t1\n2:2018\tcf1:total\t8\n");
}

TEST_F(JobResults, TotalsOfMoneyDoNotDependOnTheOrderOfAdding) {
  std::string text;
  for (int order = 0; order < 20'000; ++order) text += fmt::format("1:2018{}\t0.1\n", order);
  write("t.tsv", text);
  ok({"import", "t", "t.tsv", "--columns", "ROW,cf1:money=double"});
  expect_result({"order-totals", "--input", "table:t"}, "1:2018\tcf1:total\t2000\n");
}

TEST_F(JobResults, ImportParsesByTheTypeThatTheTableDeclares) {
  ok({"create", "t", "f", "--type", "f:n=short"});
  write("t.tsv", "a\t258\n");
  ok({"import", "t", "t.tsv", "--columns", "ROW,f:n"});
  EXPECT_EQ(ok({"scan", "t", "--raw"}), "a\tf:n\t\\x01\\x02\n");
  EXPECT_THAT(fails(1, {"import", "t", "t.tsv", "--columns", "ROW,f:n=string"}),
              HasSubstr("declared as type short"));
}

TEST_F(JobResults, ATableCanBeItsOwnOutput) {
  write("t.tsv", "a\tx\nb\ty\n");
  ok({"import", "t", "t.tsv", "--columns", "ROW,info:name"});
  ok({"run", "invert", "--input", "table:t", "--output", "table:t", "--replace"});
  EXPECT_EQ(ok({"scan", "t"}), "x\tinfo:name\ta\ny\tinfo:name\tb\n");
}

TEST_F(JobResults, ATextFolderAppearsWholeAndMustBeNew) {
  write("in.txt", "b a\\ b\n");
  const Words job{"run", "wordcount", "--input", "text:in.txt", "--output", "text:out/", "--reducers", "3"};
  ok(job);
  EXPECT_EQ(shell("LC_ALL=C ls out; cat out/*").out,
            "_SUCCESS\npart-r-00000\npart-r-00001\npart-r-00002\na\\x5C\t1\nb\t2\n");
  EXPECT_THAT(fails(1, job), HasSubstr("an output folder must be new"));
  EXPECT_THAT(shell("ls -A").out, Not(HasSubstr(".rowmill-")));
}

}  // namespace
}  // namespace rowmill::test
