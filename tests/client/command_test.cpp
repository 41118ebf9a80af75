// What the command does without a daemon: reading its line, and printing.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <iomanip>
#include <sstream>

#include "client/command/cell_printer.hpp"
#include "client/command/command_line.hpp"
#include "client/command/inputs.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::command {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;
using testing::ElementsAre;

Arguments arguments_of(Words words) { return parse_command_line(std::move(words)).arguments; }

// Each inner list is a page.
std::string printed(Style style, const std::vector<std::vector<PageCell>>& pages) {
  CellPrinter printer(style, {{{.name = "f", .types = {{"d", Type::float64}, {"n", Type::int16}}}}});
  Buffer out;
  for (const std::vector<PageCell>& cells : pages) {
    CellPageBuilder page;
    for (const PageCell& cell : cells) page.add(cell);
    printer.print(std::move(page).finish(), out);
  }
  printer.finish(out);
  return std::string(out.view());
}

TEST(CommandLine, EveryCommandsExampleParses) {
  for (const auto group : {table_commands, row_commands, job_commands, node_commands}) {
    for (const Command& command : group()) {
      Words words{std::string(command.name)};
      std::istringstream example{std::string(command.example)};
      for (std::string word; example >> std::quoted(word);) words.push_back(word);
      EXPECT_EQ(parse_command_line(words).command->name, command.name);
      EXPECT_THAT(parse_command_line({"help", words[0]}).answer, testing::HasSubstr(command.example));
    }
  }
}

TEST(CommandLine, KeepsWordsThatLookLikeSyntax) {
  for (const char* word : {"[a,b]", "[]", "", " ", "%%", "++", "{}", "scan", "-5", "a=", "/x", "'a'"}) {
    const Arguments arguments =
        arguments_of({"scan", word, "--prefix", word, "--stop="s + word, "--reverse"});
    for (const char* name : {"TABLE", "--prefix", "--stop"})
      EXPECT_THAT(arguments.all(name), ElementsAre(word));
    EXPECT_THAT(arguments_of({"get", "t", "r", word, word}).all("COLUMN"), ElementsAre(word, word));
  }
  EXPECT_EQ(arguments_of({"get", "t", "--", "--raw"}).text("ROW"), "--raw");
  EXPECT_EQ(arguments_of({"scan", "t", "--start", "-x"}).text("--start"), "-x");
  EXPECT_EQ(parse_command_line({"--data", "scan", "--raw", "list"}).command->name, "list");
}

TEST(CommandLine, CollectsRepeatedOptions) {
  const Arguments arguments = arguments_of({"run", "-D", "a=1", "job", "--input", "text:a", "text:b", "-Db=2",
                                            "--output", "table:t", "--input", "text:c"});
  EXPECT_EQ(arguments.text("JOB"), "job");
  EXPECT_THAT(arguments.all("--input"), ElementsAre("text:a", "text:b", "text:c"));
  EXPECT_THAT(arguments.all("-D"), ElementsAre("a=1", "b=2"));
}

TEST(CommandLine, RefusesMalformedScans) {
  for (Words words : std::vector<Words>{{"--start"},
                                        {"--start", "a", "--start", "b"},
                                        {"extra"},
                                        {"--unknown"},
                                        {"--versions", "-1"},
                                        {"--versions", "4294967296"},
                                        {"--versions", "1x"},
                                        {"--time-range", "5"},
                                        {"--time-range", "5,4"},
                                        {"--time-range", "1,2,3"},
                                        {"--columns", "f,"},
                                        {"--columns", ":q"}}) {
    words.insert(words.begin(), {"scan", "t"});
    EXPECT_THROW(parse_scan(arguments_of(words)), UsageError) << testing::PrintToString(words);
  }
}

TEST(Arguments, AreCutBeforeTheirEscapesAreDecoded) {
  const Mutation cell = parse_assignment(R"(f:a:b\x3Dc=d=\x00)");
  EXPECT_THAT((Words{cell.family, cell.qualifier, cell.value}), ElementsAre("f", "a:b=c", "d=\0"s));
  EXPECT_EQ(parse_typed_column("f:a=b=int").qualifier, "a=b");
  EXPECT_THAT(parse_scan(arguments_of({"scan", "t", "--columns", R"(f:a\x2Cb,g,h:)"})).columns,
              ElementsAre(ColumnSelector{"f", "a,b"}, ColumnSelector{"g"}, ColumnSelector{"h", ""}));
  for (const char* word : {"f", "f:q", "f=v", ":q=v", "f=a:b"}) {
    EXPECT_THROW(parse_assignment(word), UsageError) << word;
  }
}

TEST(Arguments, AReversedScanIncludesItsStartAndNotItsStop) {
  const KeyRange range =
      parse_scan(arguments_of({"scan", "t", "--reverse", "--start", "m", "--stop", "c"})).range;
  EXPECT_TRUE(range.contains("m") && range.contains("c\0"s));
  EXPECT_FALSE(range.contains("m\0"s) || range.contains("c"));
}

TEST(ImportPath, GivesTheFormat) {
  const test::ScratchFolder scratch;
  for (const char* name : {"parts/_SUCCESS", "parts/.hidden", "parts/part-0.rc", "plain", "x.csv/part-0"}) {
    scratch.write(name, "");
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a.csv", "csv"},       {"a.CSV.Gz", "csv"},  {"a.csv.tsv", "tsv"},
      {"a.rc.zst", "rcfile"}, {"plain", "tsv"},     {"parts", "rcfile"},
      {"parts/p*", "rcfile"}, {"*.csv.bz2", "csv"}, {"x.csv/", "csv"}};
  for (const auto& [name, format] : cases)
    EXPECT_EQ(parse_import_path(scratch.path() / name).format, format) << name;
  const wire::Location named = parse_import_path("csv:a:b.tsv");
  EXPECT_THAT((Words{named.format, named.name}), ElementsAre("csv", "a:b.tsv"));
}

TEST(CellPrinter, FollowsColumnsThatChangePlaceAndRowsThatCrossPages) {
  const std::string seven("\0\7", 2);
  EXPECT_EQ(printed({.timestamps = true}, {{{"a", "f", "n", 1, seven}, {"b", "f", "m", 2, seven}},
                                           {{"", "f", "n", 3, "wrong width"}, {"c", "g", "m", 4, ""}}}),
            "a\tf:n\t7\t1\nb\tf:m\t\\x00\\x07\t2\nb\tf:n\twrong width\t3\nc\tg:m\t\t4\n");
}

TEST(CellPrinter, WritesValidJson) {
  EXPECT_EQ(printed({.format = Format::jsonl, .timestamps = true},
                    {{{"\"\n", "f", "d", 1, "\x7F\xF0\0\0\0\0\0\0"s}},
                     {{"", "f", "n", 2, "\xFF\xFF"}, {"é", "f", "\\", 3, "\xFF"}}}),
            R"({"row":"\"\\x0A","cells":[{"column":"f:d","value":"inf","timestamp":1},)"
            R"({"column":"f:n","value":-1,"timestamp":2}]})"
            "\n"
            R"({"row":"é","cells":[{"column":"f:\\x5C","value":"\\xFF","timestamp":3}]})"
            "\n");
  EXPECT_EQ(printed({.format = Format::jsonl}, {}), "");
}

TEST(CellPrinter, AlignsWideCharacters) {
  EXPECT_EQ(printed({.format = Format::table}, {{{"丝袜", "f", "q", 1, "x"}, {"é", "f", "q", 1, "y"}}}),
            "ROW   COLUMN  VALUE\n"
            "丝袜  f:q     x\n"
            "é     f:q     y\n");
}

}  // namespace
}  // namespace rowmill::command
