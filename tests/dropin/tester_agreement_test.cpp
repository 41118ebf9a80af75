// The in-memory tester gives what a store gives.
#include <rowmill/tester.hpp>

#include <random>

#include "kernel/loader/plugin_index.hpp"
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

class TesterAgreement : public ServedTest {
 protected:
  Tester tester_of(const std::string& job) {
    return Tester(loader::load_job(index_.pin(loader::PluginKind::job, job)));
  }

  std::string any_of(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  // The same rows in the store's table `in` and in the tester's.
  void fill(MemoryTable& table) {
    std::string tsv;
    for (int number = 0; number < 200; ++number) {
      const std::string row = any_of({"1", "10", "2"}) + any_of({":2018", ":2019"}) + std::to_string(number);
      const std::string name = any_of({"Ann", "Bo", "\\N", "Åse", ""});
      const std::string money = any_of({"1.5", "200", "0.1"});
      tsv.append(row).append("\t").append(name).append("\t").append(money).append("\n");
      if (!name.empty()) table.put(row, "info:name", name);
      table.put(row, "cf1:money", std::stod(money));
    }
    write("in.tsv", tsv);
    ok({"import", "in", "in.tsv", "--columns", "ROW,info:name,cf1:money=double", "--replace"});
  }

  static void expect_agreement(Tester tester, Words run) {
    run.insert(run.end(), {"--output", "table:out", "--replace", "--format", "jsonl"});
    const std::string status = ok(run);
    const std::string stored = ok({"scan", "out"});
    ASSERT_NE(stored, "");
    for (const TestResult& result :
         {tester.run(), tester.records_per_task(7).reducers(3).run(), tester.combiner(false).run()}) {
      EXPECT_EQ(result.output().text(), stored);
      for (const std::string counter :
           {"MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "SKIPPED_RECORDS", "REDUCE_INPUT_GROUPS"}) {
        EXPECT_THAT(status, testing::ContainsRegex('"' + counter +
                                                   "\":" + std::to_string(result.counter(counter)) + "[,}]"));
      }
    }
  }

 private:
  loader::PluginIndex index_{{ROWMILL_BUILD_DIR "/lib/rowmill/plugins"}, std::filesystem::absolute("copies")};
  std::mt19937 random_{1};
};

TEST_F(TesterAgreement, OnFiles) {
  std::vector<std::string> lines;
  std::vector<TestRecord> records;
  std::string text;
  for (int number = 0; number < 200; ++number) {
    records.push_back({any_of({"to be", "or  not", "é"}), any_of({"/a", "/b", "", "\\N"})});
    lines.push_back(records.back()[0] + '\t' + records.back()[1]);
    text.append(lines.back()).append("\n");
  }
  write("in.tsv", text);
  expect_agreement(tester_of("wordcount").input_lines(lines), {"run", "wordcount", "--input", "text:in.tsv"});
  expect_agreement(tester_of("url-count").input_records(records).param("field", "1"),
                   {"run", "url-count", "--input", "tsv:in.tsv", "-D", "field=1"});
}

TEST_F(TesterAgreement, OnTables) {
  for (const std::string job : {"invert", "column-count"}) {
    Tester tester = tester_of(job).param("column", "info:name");
    fill(tester.input_table());
    expect_agreement(tester, {"run", job, "--input", "table:in", "-D", "column=info:name"});
  }
  Tester totals = tester_of("order-totals");
  fill(totals.input_table());
  totals.filter_rows([](uint32_t /*input*/, std::string_view row, Cells /*cells*/) {
    return row.find(":2018") != std::string_view::npos;
  });
  expect_agreement(totals, {"run", "order-totals", "--input", "table:in"});
}

TEST_F(TesterAgreement, OnJoinsAndStructs) {
  Tester join = tester_of("join").param("left", "info:name").param("outer", "true");
  fill(join.input_table("in"));
  join.input_table("people").put("Ann", "home:city", "Oslo").put("Cy", "home:city", "Rome");
  write("people.tsv", "Ann\tOslo\nCy\tRome\n");
  ok({"import", "people", "people.tsv", "--columns", "ROW,home:city"});
  expect_agreement(join, {"run", "join", "--input", "table:in", "--input", "table:people", "-D",
                          "left=info:name", "-D", "outer=true"});

  Tester top = tester_of("top-n").param("group", "info:name").param("by", "cf1:money");
  fill(top.input_table());
  expect_agreement(top,
                   {"run", "top-n", "--input", "table:in", "-D", "group=info:name", "-D", "by=cf1:money"});
}

}  // namespace
}  // namespace rowmill::test
