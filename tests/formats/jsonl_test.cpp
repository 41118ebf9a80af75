#include <gmock/gmock.h>

#include "tests/formats/host/host.hpp"
#include "tests/formats/writers/writers.hpp"

namespace rowmill::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const Request jsonl{.format = "jsonl", .fields = {"row", "cells", "schema"}};

std::string record(const std::string& row, const std::vector<Cell>& cells, const std::string& schema = "") {
  Buffer packed;
  for (const Cell& cell : cells) append_cell(packed, cell);
  return row + "|" + std::string(packed.view()) + "|" + schema;
}

std::string with_cell(const std::string& members) { return R"({"row":"r","cells":[{)" + members + "}]}"; }

TEST(Jsonl, IsReadHoweverItIsLaidOut) {
  const std::string content =
      "\xEF\xBB\xBF"
      R"({"row":"a\\x00\u00e9","cells":[{"column":"f:q:r","value":"\n\\xFF","timestamp":5}]})"
      "\r\n\n \t\n"
      R"( { "cells" : [ { "type" : "int" , "value" : 258 , "column" : "f:" } ] , "row" : "b" } )";
  const Lines expected{record("a\0é"s, {{"f", "q:r", "\n\xFF", 5}}),
                       record("b", {{"f", "", "\0\0\1\2"s}}, "f:=int\n")};
  for (Request request = jsonl; const uint64_t size : {1, 50, 1000}) {
    request.split_bytes = size;
    EXPECT_EQ(read_bytes(content, request).lines, expected);
  }
  EXPECT_EQ(read_bytes(zstd(content), jsonl).lines, expected);
}

TEST(Jsonl, NamesTheLineAndTheFaultOrSkipsIt) {
  const Settings faults{{R"({"row":"r","cells":[)", "not a row as one JSON object"},
                        {R"([1])", "not a row as one JSON object"},
                        {R"({"row":"r","cells":[]} {"row":"s","cells":[]})", "goes on after its object"},
                        {R"({"id":1})", "member 'id'"},
                        {R"({"row":"r","row":"s","cells":[]})", "member 'row'"},
                        {R"({"row":1,"cells":[]})", "'row' must be a string"},
                        {R"({"cells":[{"column":"f:q","value":""}],"schema":[]})", "needs a 'row'"},
                        {R"({"row":"r"})", "needs a 'row' and its 'cells'"},
                        {with_cell(R"("column":"f:q")"), "needs a 'column' and a 'value'"},
                        {with_cell(R"("column":"q","value":"")"), "not FAMILY:QUALIFIER"},
                        {with_cell(R"("column":"f:q","value":null)"), "'value' must be"},
                        {with_cell(R"("column":"f:q","value":5)"), "give the cell its type"},
                        {with_cell(R"("column":"f:q","value":5,"type":"real")"), "unknown type 'real'"},
                        {with_cell(R"("column":"f:q","value":70000,"type":"short")"), "not of type short"},
                        {with_cell(R"("column":"f:q","value":"","timestamp":-1)"), "timestamp '-1'"}};
  const std::string sound = with_cell(R"("column":"f:q","value":"v")");
  for (const auto& [line, fault] : faults) {
    const std::string content = std::string(sound).append("\n").append(line).append("\n").append(sound);
    EXPECT_THAT(read_bytes(content, jsonl).error, AllOf(StartsWith("line 2: "), HasSubstr(fault)));
    const Outcome outcome = read_bytes(content, {.format = "jsonl", .options = {{"skip-bad-lines", "true"}}});
    EXPECT_EQ(outcome.lines.size(), 2) << line;
    EXPECT_EQ(outcome.counters.at("BAD_LINES"), 1);
  }
}

TEST(Jsonl, AsksForItsEncoding) {
  const std::string content = "\n{\"row\":\"caf\xE9\",\"cells\":[]}";
  EXPECT_THAT(read_bytes(content, {.format = "jsonl", .options = {{"skip-bad-lines", "true"}}}).error,
              AllOf(StartsWith("line 2: "), HasSubstr("--encoding")));
  EXPECT_EQ(read_bytes(content, {.format = "jsonl", .options = {{"encoding", "latin1"}}}).lines,
            Lines{"café|"});
}

}  // namespace
}  // namespace rowmill::test
