#include <gmock/gmock.h>

#include "tests/formats/host/host.hpp"

namespace rowmill::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Outcome by_columns(const std::string& content, const std::string& spec, const Request& request = {}) {
  return run_import({content}, {{"columns", spec}}, request);
}

// What `text` is imported as, or else the error.
std::string number(const std::string& text, const std::string& type, const std::string& decimal = "") {
  const Outcome outcome =
      run_import({"k\t" + text}, {{"columns", "ROW,f:n=" + type}, {"decimal", decimal}}, {.format = "tsv"});
  return outcome.lines.empty() ? outcome.error : outcome.lines[0].substr(6);
}

TEST(Import, WritesTypedCellsInColumnOrder) {
  const Outcome outcome =
      by_columns(" k ,2500.0,x, p ,1,TRUE,q\n", "HBASE_ROW_KEY,f:m=double,_,f:b,f:a=int,f2:\\x2C=bool,f");
  EXPECT_EQ(outcome.lines, (Lines{" k  f: q", " k  f:a 1", " k  f:b  p ", " k  f:m 2500", " k  f2:, true"}));
}

TEST(Import, WritesNoCellForAnEmptyField) {
  const Outcome outcome = by_columns("a,,1\nb,\\N,\\N\nc,x\nd,, \n", "ROW,f:s,f:n=int");
  EXPECT_EQ(outcome.lines, (Lines{"a f:n 1", "b f:s \\x5CN", "c f:s x"}));
  EXPECT_EQ(outcome.counters.at("SKIPPED_RECORDS"), 1);
}

TEST(Import, KeepsValuesOfEverySize) {
  for (const size_t size : {254, 255, 256, 70'000}) {
    const std::string value(size, 'v');
    EXPECT_TRUE(by_columns("k," + value + ",z", "ROW,f:a,f:b").lines == (Lines{"k f:a " + value, "k f:b z"}))
        << size;
  }
}

TEST(Import, LetsTheLaterLineWinCellByCell) {
  const Outcome outcome = run_import({"k,1,2\nl,7,\nk,3,\n", "k,4\n"}, {{"columns", "ROW,f:a,f:b"}});
  EXPECT_EQ(outcome.lines, (Lines{"k f:a 4", "k f:b 2", "l f:a 7"}));
  EXPECT_EQ(outcome.counters.at("REPEATED_KEYS"), 2);
  EXPECT_EQ(by_columns("k,20,a\nk, 10,b\nk,20,c\n", "ROW,HBASE_TS_KEY,f:v").lines,
            (Lines{"k f:v@20 a", "k f:v@10 b", "k f:v@20 c"}));
}

TEST(Import, RefusesABadSpec) {
  const Settings faults{{"f:a", "no field is the row key"},
                        {"ROW,HBASE_ROW_KEY,f:a", "row key is named twice"},
                        {"ROW,HBASE_TS_KEY,HBASE_TS_KEY,f:a", "HBASE_TS_KEY is named twice"},
                        {"ROW,f:a,f:b,f:a=int", "'f:a' is named twice"},
                        {"ROW,f,f:", "'f:' is named twice"},
                        {"ROW,f:a=integer", "unknown type 'integer'"},
                        {"ROW,,f:a", "names no family"},
                        {"ROW,f:a,", "names no family"},
                        {"ROW,:a", "names no family"},
                        {"ROW,_", "no column to import"},
                        {"ROW,f:a,HBASE_CELL_TTL", "not supported"},
                        {"", "either --columns or --key"}};
  for (const auto& [spec, fault] : faults)
    EXPECT_THAT(by_columns("k,1", spec).error, HasSubstr(fault)) << spec;
}

TEST(Import, StopsAtABadLineOrCountsIt) {
  const Settings faults{{",1,2,s", "the row key is missing"},
                        {std::string(32'768, 'k') + ",1,2,s", "the row key has 32768 bytes"},
                        {"k,1,2," + std::string(10 << 20, 's'), "the cell of 'f:s' has"},
                        {"k,1,two,s", "'two' in column 'f:n' is not of type short"},
                        {"k,1,32768,s", "'32768' in column 'f:n' is not of type short"},
                        {"k,-1,2,s", "the timestamp '-1'"},
                        {"k,,2,s", "the timestamp ''"},
                        {"k,1,2,s,t", "5 fields, but 4"}};
  const std::string spec = "ROW,HBASE_TS_KEY,f:n=short,f:s";
  for (const auto& [line, fault] : faults) {
    const std::string content = "a,1,2,\n" + line + "\nb,1,3,\n";
    EXPECT_THAT(by_columns(content, spec).error, StartsWith("line 2: " + fault));
    const Outcome skipped = by_columns(content, spec, {.options = {{"skip-bad-lines", "true"}}});
    EXPECT_EQ(skipped.lines, (Lines{"a f:n@1 2", "b f:n@1 3"}));
    EXPECT_EQ(skipped.counters.at("BAD_LINES"), 1);
  }
}

TEST(Import, RefusesTextThatIsNotUtf8) {
  for (const std::string content : {"a,b\nk,caf\xE9", "a,b\nk\xE9,v"}) {
    const std::string error = by_columns(content, "ROW,f:v", {.options = {{"skip-bad-lines", "true"}}}).error;
    EXPECT_THAT(error, StartsWith("line 2: "));
    EXPECT_THAT(error, HasSubstr("--encoding"));
  }
  EXPECT_THAT(run_import({"k,caf\xE9\na,b"}, {{"key", "k"}}).error, HasSubstr("--encoding"));
}

TEST(Import, ReadsNumbersThatCanMeanOnlyOneThing) {
  const Settings doubles{
      {" 1.5 ", "1.5"},       {"1,5", "1.5"},        {"-0,125", "-0.125"},     {"1234,567", "1234.567"},
      {"1,5e3", "1500"},      {",5", "0.5"},         {"1.234", "1.234"},       {"1.234,5", "1234.5"},
      {"1,234.5", "1234.5"},  {"1 234,5", "1234.5"}, {"1,234,567", "1234567"}, {"1.234.567", "1234567"},
      {"1'234.50", "1234.5"}, {"+2,00", "2"}};
  for (const auto& [text, value] : doubles) EXPECT_EQ(number(text, "double"), value) << text;
  for (const std::string text :
       {",", "1,2,3", "12,34.5", "1 2", "1,5 kg", "1.2.3", "-", "1,-5", "01.02.2020", "e0", "1,5,"}) {
    EXPECT_THAT(number(text, "double"), HasSubstr("is not of type double")) << text;
  }
  EXPECT_EQ(number("3.0", "int"), "3");
  EXPECT_EQ(number("\u22120.25", "double"), "-0.25");
  EXPECT_EQ(number("-1,234,567", "long"), "-1234567");
  EXPECT_THAT(number("1,5", "int"), HasSubstr("is not of type int"));
}

TEST(Import, AsksAboutAmbiguousNumbers) {
  EXPECT_THAT(number("1,234", "double"), HasSubstr("'1,234' in column 'f:n' is ambiguous"));
  EXPECT_THAT(number("1.000", "int"), HasSubstr("--decimal comma"));
  EXPECT_EQ(number("1,234", "double", "comma"), "1.234");
  EXPECT_EQ(number("1,234", "double", "point"), "1234");
  EXPECT_EQ(number("1.234", "float", "comma"), "1234");
  EXPECT_THAT(number("1.5", "double", "comma"), HasSubstr("is not of type"));
  EXPECT_THAT(number("1", "double", "dot"), HasSubstr("--decimal must be"));

  const Request in_small_splits{.format = "tsv", .split_bytes = 1};
  EXPECT_THAT(by_columns("a\t1.234\nb\t2,5\n", "ROW,f:n=double", in_small_splits).error,
              HasSubstr("'1.234' in column 'f:n' is ambiguous, since the column also has '2,5'"));
  const Outcome apart = by_columns("a\t1.234\t2,5\n", "ROW,f:m=double,f:n=double", in_small_splits);
  EXPECT_EQ(apart.lines, (Lines{"a f:m 1.234", "a f:n 2.5"}));
  EXPECT_THAT(apart.notes, HasSubstr("'f:n' with decimal commas"));
}

TEST(Import, TakesColumnsFromTheHeader) {
  const Outcome outcome = run_import({"People\n\nName , ID,AGE,\nAda,1,36,\n", "age;id;name\n41;2;Bo\n", ""},
                                     {{"key", "id"}, {"types", "cf:age=int"}});
  EXPECT_EQ(outcome.lines, (Lines{"1 cf:Name Ada", "1 cf:age 36", "2 cf:Name Bo", "2 cf:age 41"}));
  EXPECT_EQ(run_import({"k,a:x,b:y\n1,2,3"}, {{"key", "k"}}).lines, (Lines{"1 a:x 2", "1 b:y 3"}));
  EXPECT_EQ(run_import({"k,a:x\n1,2"}, {{"key", "k"}, {"family", "f"}}).lines, Lines{"1 f:a:x 2"});
  EXPECT_EQ(run_import({"k,Time: end\n1,2"}, {{"key", "k"}}).lines, Lines{"1 cf:Time: end 2"});

  const Outcome unnamed = run_import({",k,v\n0,a,b\n", "v,k\nd,c\n"}, {{"key", "k"}});
  EXPECT_EQ(unnamed.lines, (Lines{"a cf:v b", "c cf:v d"}));
  EXPECT_THAT(unnamed.notes, HasSubstr("field 1 has no name"));
}

TEST(Import, FindsTheKeysLineBelowATitleWithCommas) {
  for (const std::string title : {"Sales report, Q1 2024\n", "Sales,2024\n", "Sales, Q1, 2024\n"}) {
    for (const std::string table : {"id;name;money\n1;ann;1,5\n", "id,name,money\n1,ann,1.5\n"}) {
      const Outcome outcome =
          run_import({title + table, table}, {{"key", "id"}, {"types", "cf:money=double"}});
      EXPECT_EQ(outcome.lines, (Lines{"1 cf:money 1.5", "1 cf:name ann"})) << title << table << outcome.error;
      EXPECT_THAT(outcome.notes, HasSubstr("took line 2 as the header"));
    }
  }
}

TEST(Import, RefusesAHeaderThatDoesNotFit) {
  const Settings by_key{{"key", "k"}};
  const Settings faults{{"a,b\n1,2", "the header has no field 'k'; it has 'a', 'b'"},
                        {"\"a, c\",b\nk,2", "the header has no field 'k'"},
                        {"k,v,v \n1,2,3", "'v' is named twice"},
                        {"k,v,k\n1,2,3", "the header has 'k' more than once"},
                        {"k,n\xE9\n1,2", "the header's 'n\\xE9' is not UTF-8"},
                        {"k\n1", "the header names no column"}};
  for (const auto& [content, fault] : faults)
    EXPECT_THAT(run_import({"\n" + content}, by_key).error, StartsWith("line 2: " + fault));
  EXPECT_THAT(run_import({""}, by_key).error, HasSubstr("needs a header"));
  EXPECT_THAT(run_import({"k,v\n1,2\n3,4,5\n6,7"}, by_key).error, StartsWith("line 3: 3 fields"));
  EXPECT_THAT(run_import({"k,v\n1,2", "k,w\n1,2"}, by_key).error, HasSubstr("no field 'v'"));
  EXPECT_THAT(run_import({"k,v\n1,2", "k,v,w\n1,2,3"}, by_key).error, HasSubstr("names 3 fields, but 2"));
  EXPECT_THAT(run_import({"k,v\n1,2"}, {{"key", "k"}, {"types", "cf:w=int"}}).error,
              HasSubstr("'cf:w' is not one of the imported columns"));
}

}  // namespace
}  // namespace rowmill::test
