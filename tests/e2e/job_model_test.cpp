// Each part of the job model, through the jobs of plugins/model.cpp.
#include <fmt/format.h>

#include <map>
#include <random>

#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class JobModel : public ServedTest {
 protected:
  void SetUp() override {
    serve();
    std::filesystem::create_directory(store_folder / "plugins");
    std::filesystem::copy(ROWMILL_BUILD_DIR "/test-plugins/model.so", store_folder / "plugins");
  }

  // Runs the job into a new folder, and returns its parts with a bar after each.
  static std::string parts_of(Words words) {
    std::filesystem::remove_all("out");
    words.insert(words.begin(), "run");
    words.insert(words.end(), {"--output", "text:out"});
    ok(words);
    return shell("for part in out/part-*; do cat $part; printf '|'; done").out;
  }

  void make_visitors() const {
    write("people.tsv", "p1\tt1\np2\tt9\nq3\tt1\n");
    ok({"import", "people", "people.tsv", "--columns", "ROW,p:town"});
    ok({"create", "towns", "t"});
    ok({"put", "towns", "t1", "t:name=Oslo"});
    write("visits.csv", "p1,/b\np4,/c\np1,/a\n");
    write("hello", "hi");
  }
};

TEST_F(JobModel, TypedKeysComeInOrderWithTheirValuesSortedBySecondKey) {
  write("in.csv", "10,a,-0.5\n-20,b,1\n2,c,3\n10,d,7\n10,e,-12\n10,f,7\n-1,g,0\n");
  EXPECT_EQ(parts_of({"warmest", "--input", "csv:in.csv", "--reducers", "1"}),
            "-20 b /1\n-1 g /1\n2 c /1\n10 d f a e /4\n|");
  EXPECT_EQ(parts_of({"warmest", "--input", "csv:in.csv", "-D", "partitioner=at"}),
            "-20 b /1\n|-1 g /1\n2 c /1\n|10 d f a e /4\n|");
  write("in.csv", "666,a,1\n");
  EXPECT_THAT(fails(1, {"run", "warmest", "--input", "csv:in.csv", "--output", "text:failed", "-D",
                        "partitioner=hash"}),
              HasSubstr("reducing key (666): no such station"));
  EXPECT_THAT(fails(1, {"run", "warmest", "--input", "csv:in.csv", "--output", "table:t"}),
              HasSubstr("give it text:FOLDER"));
}

TEST_F(JobModel, NoGroupIsPartedHoweverTheJobIsSpreadOrSpilled) {
  std::mt19937 random(1);
  std::map<int, std::multimap<int, int, std::greater<>>> stations;
  std::string lines;
  for (int day = 0; day < 30'000; ++day) {
    const int station = static_cast<int>(random() % 7) - 3;
    const int degrees = static_cast<int>(random() % 50) - 20;
    stations[station].emplace(degrees, day);
    lines += fmt::format("{},{},{}\n", station, day, degrees);
  }
  write("in.csv", lines);
  std::string expected;
  for (const auto& [station, days] : stations) {
    expected += std::to_string(station);
    for (const auto& [degrees, day] : days) expected += fmt::format(" {}", day);
    expected += fmt::format(" /{}\n", days.size());
  }
  for (const char* memory : {"1G", "1M"}) {
    for (const char* partitioner : {"partitioner=", "partitioner=hash"}) {
      parts_of({"warmest", "--input", "csv:in.csv", "-D", partitioner, "--memory", memory, "--reducers", "5",
                "--workers", "2"});
      EXPECT_TRUE(shell("cat out/part-* | sort -n").out == expected) << memory << partitioner;
    }
  }
}

TEST_F(JobModel, TheHashPartitionerIsHadoops) {
  // (31 + the signed byte) modulo 3, and for "ab" (31 * 128 + 98) modulo 3.
  write("in.txt", "a\nb\nc\nd\nab\na\n\xFF\n");
  EXPECT_EQ(parts_of({"distinct", "--input", "text:in.txt", "--reducers", "3"}),
            "b\tb\n\\xFF\tb\n|ab\tab\nc\tab\n|a\ta\nd\ta\n|");
}

TEST_F(JobModel, ARegionsKeysGoToOneReducer) {
  write("in.txt", "a\nb\nc\nd\ne\nf\ng\n");
  ok({"create", "out", "cf", "--splits", "b,f"});
  ok({"run", "distinct", "--input", "text:in.txt", "--output", "table:out", "-D", "by=region", "--reducers",
      "4"});
  EXPECT_EQ(shell("rowmill scan out | cut -f3 | tr -d '\\n'").out, "abbbbff");
}

TEST_F(JobModel, AJobHasItsOwnPartitionerAndACombinerOfValuesThatGrow) {
  write("in/a", "x\nyy\nz\n");
  write("in/b", "x\nzzz\n");
  const std::string expected = "1 in/a in/b\n3 in/b\n|2 in/a\n|";
  EXPECT_EQ(parts_of({"files-by-length", "--input", "text:in"}), expected);
  EXPECT_THAT(ok({"job", "1"}),
              AllOf(HasSubstr("COMBINE_INPUT_RECORDS\t5"), HasSubstr("COMBINE_OUTPUT_RECORDS\t4")));
  EXPECT_EQ(parts_of({"files-by-length", "--input", "text:in", "--no-combiner"}), expected);
  EXPECT_THAT(
      fails(1, {"run", "files-by-length", "--input", "text:in", "--output", "text:x", "--reducers", "3"}),
      HasSubstr("sets its number of reducers to 2"));
  write("in/c", "123456789\n");
  EXPECT_THAT(fails(1, {"run", "files-by-length", "--input", "text:in", "--output", "text:x"}),
              HasSubstr("in/c: line 1: partition gave 2, and the reducers are 0 to 1"));
}

TEST_F(JobModel, SetupAndCleanupRunAroundEachTask) {
  shell("seq 20000 > in.txt");
  EXPECT_THAT(
      summary_of({"run", "hooks", "--input", "text:in.txt", "--output", "table:out", "--reducers", "3"}),
      AllOf(ContainsRegex("MAP_SETUPS +([2-9]|[0-9][0-9]+)\n"), ContainsRegex("REDUCE_SETUPS +3\n"),
            HasSubstr("rowmill job 1 --log")));
  EXPECT_EQ(ok({"scan", "out"}), "lines\tcf:count\t20000\n");

  write("in.txt", "a\nb\nthrow\n");
  EXPECT_THAT(fails(1, {"run", "hooks", "--input", "text:in.txt", "--output", "table:r"}),
              HasSubstr("line 3: map gives up"));
  EXPECT_EQ(ok({"job", "2", "--log"}), "cleanup after 2\n");
}

TEST_F(JobModel, ATaskWithStateLiesInOneFileAndMayBeAllOfIt) {
  shell("mkdir in; seq 30000 > in/a; for name in b c d; do echo > in/$name; done");
  EXPECT_THAT(parts_of({"tasks", "--input", "text:in"}),
              AllOf(HasSubstr("|1 in/a "), testing::Not(HasSubstr("several"))));
  EXPECT_EQ(parts_of({"tasks", "--input", "text:in", "-D", "whole=true"}),
            "0 in/a 30000\n|1 in/b 1\n|2 in/c 1\n|3 in/d 1\n|");
}

TEST_F(JobModel, ANewFamilyKeepsTheVersionsOfAllReducers) {
  shell("seq 12 > in.txt");
  for (const std::string reducers : {"1", "5"}) {
    ok({"run", "versions", "--input", "text:in.txt", "--output", "table:t" + reducers, "--reducers",
        reducers});
    EXPECT_EQ(shell("rowmill scan t" + reducers + " --versions 99 | cut -f3 | tac").out, read_file("in.txt"));
  }
  ok({"create", "few", "cf", "--versions", "3"});
  EXPECT_THAT(
      summary_of({"run", "versions", "--input", "text:in.txt", "--output", "table:few", "--reducers", "5"}),
      HasSubstr("got 12 versions, of which table 'few' keeps the newest 3"));
  EXPECT_THAT(fails(1, {"run", "versions", "--input", "text:in.txt", "--output", "table:few", "--replace",
                        "-D", "erase=true"}),
              HasSubstr("the result is empty"));
}

TEST_F(JobModel, MapKnowsItsInputAndReadsLookupsAndSideFiles) {
  make_visitors();
  EXPECT_EQ(
      shell("rowmill run visitors --input table:people csv:visits.csv --output table:out -D towns=towns "
            "--file greeting=<(printf hello) && rowmill scan out")
          .out,
      "p1\tv:summary\thello Oslo /b /a\np2\tv:summary\thello nowhere\np4\tv:summary\thello /c\n");
}

TEST_F(JobModel, WhatAJobNeedsAndLacksIsNamed) {
  make_visitors();
  const auto refusal = [](const std::string& arguments) {
    const Outcome outcome = shell("rowmill run visitors --output table:out " + arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    return outcome.err;
  };
  const std::string inputs = "--input table:people --input csv:visits.csv ";
  EXPECT_THAT(refusal("--input table:people"), HasSubstr("needs 2 or more --input"));
  EXPECT_THAT(refusal("--input csv:visits.csv table:people -D towns=towns --file greeting=hello"),
              HasSubstr("the job reads a table, and visits.csv is not one"));
  EXPECT_THAT(refusal(inputs + "--file greeting=hello"),
              HasSubstr("needs -D towns=VALUE: the table of towns"));
  EXPECT_THAT(refusal(inputs + "-D towns=towns"), HasSubstr("needs --file greeting=PATH"));
  EXPECT_THAT(refusal(inputs + "-D towns=towns --file greeting=gone"), HasSubstr("gone"));
  EXPECT_THAT(refusal(inputs + "-D towns=none --file greeting=hello"),
              HasSubstr("looks up rows: no table 'none'"));
  EXPECT_THAT(refusal(inputs + "-D towns=people --file greeting=hello"),
              HasSubstr("of table 'people': no family 't'"));
  EXPECT_THAT(refusal(inputs + "-D towns=towns --file greeting=hello --output table:more"),
              HasSubstr("nothing that it writes to 'more'"));
  EXPECT_THAT(refusal(inputs + "--output table:default:out"), HasSubstr("given twice"));
  EXPECT_THAT(refusal(inputs + "--output text:folder"), HasSubstr("must all be tables"));
  EXPECT_EQ(ok({"list"}), "people\ntowns\n");
}

class JobEdits : public JobModel {
 protected:
  void SetUp() override {
    JobModel::SetUp();
    ok({"create", "t", "f", "g", "--versions", "3", "--splits", "c"});
    for (const auto& [row, order] : std::map<std::string, std::string>{{"a", "column"},
                                                                       {"b", "version"},
                                                                       {"c", "family"},
                                                                       {"d", "row"},
                                                                       {"e", "row, put"},
                                                                       {"f", "put, row"},
                                                                       {"z", "row"}}) {
      ok({"put", "t", row, "f:order=" + order, "f:value=1", "g:other=x", "--timestamp", "1"});
      ok({"put", "t", row, "f:value=2", "--timestamp", "2"});
    }
  }

  static inline const Words edit{"run",     "edit",     "--input",       "table:t", "--output",
                                 "table:t", "--output", "table:archive", "--merge"};
};

TEST_F(JobEdits, AMapOnlyJobPutsAndDeletesInItsOwnInputAndASecondTable) {
  const std::string before =
      ok({"scan", "t", "--columns", "f", "--stop", "y", "--versions", "9", "--timestamps"});
  ok(edit);
  const std::string expected =
      "a\tf:order\tcolumn\na\tg:other\tx\nb\tf:order\tversion\nb\tf:value\t1\nb\tg:other\tx\nc\tg:other\tx\n"
      "e\tf:value\tnew\nz\tf:order\trow\nz\tf:value\t2\nz\tf:value\t1\nz\tg:other\tx\n";
  EXPECT_EQ(ok({"scan", "t", "--versions", "9"}), expected);
  EXPECT_EQ(ok({"scan", "archive", "--versions", "9", "--timestamps"}), before);
  ok({"compact", "t"});
  EXPECT_EQ(ok({"scan", "t", "--versions", "9"}), expected);
}

TEST_F(JobEdits, ScanOptionsNarrowTheJobsOwnScan) {
  const auto archived = [](const std::string& options) {
    return shell("rowmill run edit --input table:t --output table:t table:archive --merge " + options +
                 " && rowmill scan archive --versions 9")
        .out;
  };
  EXPECT_EQ(archived("--start f --columns f:value,g --versions 1"), "f\tf:value\t2\n");
  EXPECT_EQ(archived("--columns g"), "f\tf:value\t2\n");
}

TEST_F(JobEdits, SeveralOutputsChangeTogetherOrNotAtAll) {
  const std::string before = ok({"scan", "t"});
  ok({"create", "archive", "other"});
  EXPECT_THAT(fails(1, edit), HasSubstr("no family 'f'"));
  EXPECT_EQ(ok({"scan", "t"}), before);
  EXPECT_EQ(ok({"count", "archive"}), "0\n");
}

}  // namespace
}  // namespace rowmill::test
