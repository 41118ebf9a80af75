// The command line, and the commands for tables and rows.
#include <filesystem>
#include <sstream>

#include "kernel/base/installation.hpp"
#include "tests/e2e/harness.hpp"

namespace rowmill::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;

using CommandLine = CommandTest;
using Tables = ServedTest;

class Rows : public ServedTest {
 protected:
  // The keys that a scan of table t prints, for a table with one cell in each row.
  static std::string keys(Words options) {
    options.insert(options.begin(), {"scan", "t"});
    std::istringstream lines(ok(options));
    std::string found;
    for (std::string line; std::getline(lines, line);) found += line.substr(0, line.find('\t')) + ' ';
    return found;
  }
};

TEST_F(CommandLine, PrintsVersionAndHelp) {
  EXPECT_EQ(ok({"--version"}), "rowmill " + std::string(version()) + "\n");
  EXPECT_THAT(ok({"--help"}), ContainsRegex("\n  scan +Print rows"));
  EXPECT_THAT(ok({"scan", "--help"}), HasSubstr("Example:\n  rowmill scan "));
}

TEST_F(CommandLine, MalformedLinesExitWith2AndMakeNoStore) {
  EXPECT_THAT(fails(2, {}), HasSubstr("rowmill --help"));
  EXPECT_THAT(fails(2, {"crate", "t", "f"}), HasSubstr("unknown command 'crate'"));
  EXPECT_THAT(fails(2, {"create", "t"}), HasSubstr("rowmill create --help"));
  fails(2, {"create", "t", "f", "--versions", "0"});
  fails(2, {"create", "t", "f", "--type", "f:q=decimal"});
  fails(2, {"create", "t", "f", "--type", "g:q=int"});
  fails(2, {"create", "t", "f", "--format", "xml"});
  fails(2, {"import", "t", "tsv:-"});
  fails(2, {"run", "wordcount", "--input", "book.txt", "--output", "table:t"});
  fails(2, {"run", "wordcount", "--input", "text:-", "--output", "table:t", "--merge", "--replace"});
  EXPECT_TRUE(std::filesystem::is_empty("."));
}

TEST_F(CommandLine, OnlyACommandThatCanWorkMakesAStore) {
  EXPECT_THAT(fails(1, {"list"}), HasSubstr("no store in rowmill-data"));
  fails(1, {"put", "t", "r", "f:q=v"});
  EXPECT_THAT(fails(1, {"create", "no good", "f"}), HasSubstr("not a table name"));
  EXPECT_THAT(fails(1, {"import", "t", "missing.csv", "--key", "id"}), HasSubstr("missing.csv"));
  EXPECT_THAT(fails(1, {"run", "wordcount", "--input", "text:*.txt", "--output", "table:t"}),
              HasSubstr("*.txt"));
  EXPECT_THAT(fails(1, {"serve", "--config", "missing.toml", "--data", "d"}), HasSubstr("missing.toml"));
  EXPECT_TRUE(std::filesystem::is_empty("."));

  EXPECT_THAT(summary_of({"create", "t", "f"}), HasSubstr("created a new store"));
  EXPECT_EQ(summary_of({"create", "u", "f"}), "created table u\n");
}

TEST_F(CommandLine, FlagsBeatTheEnvironmentAndStandOnEitherSide) {
  ok({"--data", "one", "create", "first", "f"});
  ok({"create", "second", "f", "--data=two"});
  EXPECT_EQ(shell("ROWMILL_DATA=one rowmill list").out, "first\n");
  EXPECT_EQ(shell("ROWMILL_DATA=one ROWMILL_CONNECT=cluster rowmill list --data two").out, "second\n");
  EXPECT_EQ(shell("ROWMILL_DATA=one ROWMILL_CONNECT=cluster rowmill list").status, 2);
  fails(2, {"--data", "one", "list", "--connect", "cluster"});
  EXPECT_THAT(fails(2, {"list", "--connect", "cluster", "--keys", "keys"}), HasSubstr("tcp://HOST:PORT"));
}

TEST_F(Tables, GoThroughTheirLife) {
  ok({"create", "t", "f"});
  fails(1, {"create", "t", "f"});
  EXPECT_EQ(ok({"exists", "t"}), "true\n");
  ok({"put", "t", "r", "f:q=v"});
  EXPECT_THAT(fails(1, {"drop", "t"}), HasSubstr("disable"));
  ok({"disable", "t"});
  EXPECT_THAT(fails(1, {"scan", "t"}), HasSubstr("disabled"));
  ok({"enable", "t"});
  EXPECT_EQ(ok({"count", "t"}), "1\n");
  ok({"truncate", "t"});
  EXPECT_EQ(ok({"count", "t"}), "0\n");
  ok({"disable", "t"});
  EXPECT_EQ(ok({"drop", "t", "--format", "jsonl"}), R"({"table":"t","result":"dropped"})"
                                                    "\n");
  EXPECT_EQ(rowmill({"exists", "t"}).status, 3);
  EXPECT_EQ(ok({"list"}), "");
  EXPECT_THAT(fails(1, {"get", "t", "r"}), HasSubstr("no table 't'"));
}

TEST_F(Tables, AreDescribedInEachFormat) {
  ok({"create", "t", "g", "f", "--versions", "3", "--ttl", "60", "--type", "f:n=int", "--type",
      "f:x=double"});
  EXPECT_EQ(ok({"describe", "t"}),
            "t\tenabled\tf\t3\t0\t60\tf:n=int,f:x=double\nt\tenabled\tg\t3\t0\t60\t\n");
  EXPECT_THAT(
      ok({"describe", "t", "--format", "jsonl"}),
      HasSubstr(
          R"({"table":"t","state":"enabled","family":"f","versions":3,"min_versions":0,"ttl_seconds":60,)"
          R"("types":{"f:n":"int","f:x":"double"}})"
          "\n"));
  EXPECT_EQ(ok({"list", "--format", "table"}), "TABLE\nt\n");
  EXPECT_EQ(ok({"list", "--format", "jsonl"}), R"({"table":"t"})"
                                               "\n");
  EXPECT_THAT(ok({"status", "--wait-healthy"}), HasSubstr("\ntables\t1\n"));
  EXPECT_THAT(ok({"status", "--format", "jsonl"}), HasSubstr(R"("on_demand":false)"));
}

TEST_F(Tables, RegionsShowFlushesAndCompactions) {
  const auto first_region = [] { return shell("rowmill regions t | cut -f 4 | sed -n 1p").out; };
  ok({"create", "t", "f", "--splits", R"(x,m\x2Cn)"});
  EXPECT_EQ(shell("rowmill regions t | cut -f 2,3").out, "\tm,n\nm,n\tx\nx\t\n");
  ok({"put", "t", "a", "f:q=1"});
  EXPECT_EQ(first_region(), "0\n");
  ok({"flush", "t"});
  EXPECT_EQ(first_region(), "1\n");
  ok({"put", "t", "a", "f:q=2"});
  ok({"compact", "t"});
  EXPECT_THAT(ok({"regions", "t"}), MatchesRegex("[0-9]+\t\tm,n\t1\t[0-9]+\t0\n.*"));
  EXPECT_EQ(ok({"scan", "t"}), "a\tf:q\t2\n");
}

TEST_F(Rows, WhatIsPrintedPastesBack) {
  const std::string row = R"( \x00\x09\x5C'é\xFF )";
  const std::string line = row + "\tf:a=b\t=\\x0A\n";
  ok({"create", "t", "f"});
  ok({"put", "t",
      R"( \x00)"
      "\t"
      R"(\'\xc3\xA9\xff )",
      "f:a\\x3Db==\n"});
  EXPECT_EQ(ok({"scan", "t"}), line);
  EXPECT_EQ(ok({"get", "t", row, "f:a=b"}), line);
  EXPECT_EQ(keys({"--raw"}), R"( \x00\x09\x5C'\xC3\xA9\xFF  )");
  EXPECT_EQ(ok({"scan", "t", "--filter", R"(PrefixFilter(' \x00\x09\x5C\x27'))"}), line);
  // An escaped backslash is decoded once, so what follows it is no escape.
  ok({"put", "t", R"(\x5Cx41)", "f:q="});
  EXPECT_EQ(keys({"--filter", R"(RowFilter(=, 'binary:\x5Cx41'))"}), R"(\x5Cx41 )");
}

TEST_F(Rows, TypesGovernParsingAndPrinting) {
  ok({"create", "t", "f", "--type", "f:b=bool", "--type", "f:d=double", "--type", "f:i=int"});
  ok({"put", "t", "r", "f:b=true", "f:d=0.1", "f:i=-2", "f:s=7"});
  EXPECT_EQ(ok({"get", "t", "r"}), "r\tf:b\ttrue\nr\tf:d\t0.1\nr\tf:i\t-2\nr\tf:s\t7\n");
  EXPECT_EQ(ok({"get", "t", "r", "f:i", "--raw"}), "r\tf:i\t\\xFF\\xFF\\xFF\\xFE\n");
  EXPECT_THAT(fails(1, {"put", "t", "r", "f:s=8", "f:i=2147483648"}), HasSubstr("'f:i', whose type is int"));
  EXPECT_THAT(fails(1, {"put", "t", "r", "f:s=8", "g:q=1"}), HasSubstr("no family 'g'"));
  ok({"--raw", "put", "t", "r", R"(f:i=\x00\x00\x01\x00)"});
  EXPECT_EQ(ok({"get", "t", "r", "f:i", "f:s", "--format", "jsonl"}),
            R"({"row":"r","cells":[{"column":"f:i","value":256},{"column":"f:s","value":"7"}]})"
            "\n");
  EXPECT_EQ(ok({"get", "t", "missing"}), "");
}

TEST_F(Rows, VersionsAreReadAndDeleted) {
  const Words every_version{"get", "t", "r", "--versions", "9", "--timestamps"};
  ok({"create", "t", "f", "g", "--versions", "3"});
  for (const std::string time : {"1", "2", "9000000000000"}) {
    ok({"put", "t", "r", "f:q=" + time, "g:q=" + time, "--timestamp", time});
  }
  EXPECT_EQ(ok({"scan", "t", "--columns", "g", "--versions", "3", "--time-range", "1,2"}), "r\tg:q\t1\n");
  ok({"delete", "t", "r", "g"});
  ok({"delete", "t", "r", "f:q", "--timestamp", "2"});
  EXPECT_EQ(ok(every_version), "r\tf:q\t9000000000000\t9000000000000\nr\tf:q\t1\t1\n");
  ok({"delete", "t", "r"});
  EXPECT_EQ(ok(every_version), "");
  ok({"put", "t", "r", "f:q=again"});
  EXPECT_EQ(ok({"get", "t", "r"}), "r\tf:q\tagain\n");
}

TEST_F(Rows, ScanOptionsCombine) {
  ok({"create", "t", "f", "--splits", "b1"});
  for (const char* row : {"a", "b", "b1", "b2", "c"}) ok({"put", "t", row, "f:q=v"});
  EXPECT_EQ(keys({"--start", "b", "--stop", "c"}), "b b1 b2 ");
  EXPECT_EQ(keys({"--prefix", "b", "--start", "b1"}), "b1 b2 ");
  EXPECT_EQ(keys({"--start", "c", "--stop", "a"}), "");
  EXPECT_EQ(keys({"--reverse", "--start", "b2", "--stop", "a"}), "b2 b1 b ");
  EXPECT_EQ(keys({"--reverse", "--prefix", "b", "--limit", "2"}), "b2 b1 ");
  EXPECT_EQ(keys({"--limit", "0"}), "");
  EXPECT_EQ(ok({"count", "t", "--prefix", "b", "--filter", "RowFilter(=, 'regexstring:[0-9]')"}), "2\n");
  EXPECT_EQ(ok({"count", "t", "--format", "jsonl"}), R"({"table":"t","rows":5})"
                                                     "\n");
  EXPECT_THAT(fails(1, {"scan", "t", "--filter", "RowFilter(=, 'regexstring:(')"}), HasSubstr("position"));
  EXPECT_THAT(fails(1, {"count", "t", "--columns", "g:q"}), HasSubstr("no family 'g'"));
}

TEST_F(Rows, OutputThatCannotBeWrittenIsAFailure) {
  ok({"create", "t", "f"});
  ok({"put", "t", "r", "f:q=v"});
  for (const char* script :
       {"rowmill scan t >/dev/full", "rowmill count t >&-", "rowmill --help >/dev/full"}) {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 1) << script;
    EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output"));
  }
  EXPECT_EQ(shell("rowmill count t <&- 2>&-").out, "1\n");
}

}  // namespace
}  // namespace rowmill::test
