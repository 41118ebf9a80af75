#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rowmill/text.hpp>
#include <rowmill/types.hpp>

#include <algorithm>
#include <random>

#include "storage/filter/filter.hpp"
#include "storage/filter/parser.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::storage {
namespace {

using Table = std::vector<std::pair<std::string_view, std::vector<Cell>>>;

// Each value is unique, so that it names its cell.
const Table people = {
    {"a1", {{"f", "age", "31", 2}, {"f", "age", "30", 1}, {"f", "name", "Ann", 1}, {"g", "", "blank", 2}}},
    {"a2", {{"f", "name", "Bob", 3}, {"g", "note", "it's", 1}}},
    {"b1", {{"f", "age", "25", 1}, {"f", "name", "Cyd", 1}}},
    {"b2", {{"f", "age", "40", 3}, {"g", "nick", "Dee", 2}}},
};
constexpr std::string_view everything = "a1[31 30 Ann blank] a2[Bob it's] b1[25 Cyd] b2[40 Dee]";

enum class Manner { forwards, backwards, ignoring_bounds };

std::string scan(const std::vector<std::string>& expressions, Manner manner = Manner::forwards) {
  Filter filter(expressions, manner == Manner::backwards);
  const KeyRange range = manner == Manner::ignoring_bounds ? KeyRange{} : filter.bounds();
  Table table = people;
  if (manner == Manner::backwards) std::ranges::reverse(table);
  std::vector<std::string> rows;
  for (auto& [key, cells] : table) {
    if (!range.contains(key)) continue;
    const Filter::Verdict verdict = filter.apply(key, cells);
    if (verdict == Filter::Verdict::stop) break;
    if (verdict == Filter::Verdict::drop) continue;
    std::vector<std::string> values;
    for (const Cell& cell : cells) values.push_back(escape(cell.value));
    rows.push_back(fmt::format("{}[{}]", key, fmt::join(values, " ")));
  }
  return fmt::format("{}", fmt::join(rows, " "));
}

Filter compile(const std::string& expression) { return Filter({&expression, 1}); }

using Cases = std::initializer_list<std::pair<const char*, std::string_view>>;

void expect_scans(Cases cases) {
  for (const auto& [expression, rows] : cases) EXPECT_EQ(scan({expression}), rows) << expression;
}

bool value_passes(const std::string& test, std::string_view value) {
  std::vector<Cell> cells = {{"f", "q", value}};
  return compile("ValueFilter(" + test + ")").apply("row", cells) == Filter::Verdict::keep;
}

template <class T>
std::string stored(T number) {
  Buffer bytes;
  append_stored(bytes, number);
  return std::string(bytes.view());
}

std::string refusal(const std::string& expression) {
  return test::error_of([&] { compile(expression); });
}

std::string repeat(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(FilterLanguage, RowKeys) {
  expect_scans({
      {"PrefixFilter('b')", "b1[25 Cyd] b2[40 Dee]"},
      {"PrefixFilter('')", everything},
      {"PrefixFilter('\\x612')", "a2[Bob it's]"},
      {"InclusiveStopFilter('a2')", "a1[31 30 Ann blank] a2[Bob it's]"},
      {"RowFilter(<, 'binary:a2')", "a1[31 30 Ann blank]"},
      {"RowFilter(<=, 'binaryprefix:a')", "a1[31 30 Ann blank] a2[Bob it's]"},
      {"RowFilter(=, 'binary:b1')", "b1[25 Cyd]"},
      {"RowFilter(!=, 'regexstring:1$')", "a2[Bob it's] b2[40 Dee]"},
      {"RowFilter(>=, 'binary:b2')", "b2[40 Dee]"},
      {"RowFilter(>, 'BinaryPrefix:a')", "b1[25 Cyd] b2[40 Dee]"},
      {"RowFilter(<, 'binary:')", ""},
  });
}

TEST(FilterLanguage, Cells) {
  expect_scans({
      {"KeyOnlyFilter() AND PrefixFilter('b')", "b1[ ] b2[ ]"},
      {"KeyOnlyFilter(TRUE) AND PrefixFilter('b1')", R"(b1[\x00\x00\x00\x02 \x00\x00\x00\x03])"},
      {"FirstKeyOnlyFilter()", "a1[31] a2[Bob] b1[25] b2[40]"},
      {"FamilyFilter(=, 'binary:g')", "a1[blank] a2[it's] b2[Dee]"},
      {"QualifierFilter(=, 'binary:name')", "a1[Ann] a2[Bob] b1[Cyd]"},
      {"ValueFilter(=, 'binary:it''s')", "a2[it's]"},
      {"ValueFilter(=, 'substring:AN')", "a1[Ann blank]"},
      {"ColumnPrefixFilter('n')", "a1[Ann] a2[Bob it's] b1[Cyd] b2[Dee]"},
      {"MultipleColumnPrefixFilter('no', 'ab', 'a', 'nix')", "a1[31 30] a2[it's] b1[25] b2[40]"},
      {"ColumnRangeFilter('age', false, 'nick', true)", "a1[Ann] a2[Bob] b1[Cyd] b2[Dee]"},
      {"ColumnRangeFilter('age', true, 'name', false)", "a1[31 30] b1[25] b2[40]"},
      {"ColumnRangeFilter('', false, '', false)", everything},
      {"ColumnCountGetFilter(1)", "a1[31] a2[Bob] b1[25] b2[40]"},
      {"ColumnPaginationFilter(1, 0)", "a1[31] a2[Bob] b1[25] b2[40]"},
      {"ColumnPaginationFilter(9223372036854775807, 2)", "a1[blank]"},
      {"TimestampsFilter(3, 2)", "a1[31 blank] a2[Bob] b2[40 Dee]"},
      {"TimestampsFilter()", ""},
  });
}

TEST(FilterLanguage, OneColumnDecides) {
  expect_scans({
      {"ColumnValueFilter('f', 'age', <=, 'binary:30')", "a1[30] b1[25]"},
      {"SingleColumnValueFilter('f', 'age', <=, 'binary:30')", "a2[Bob it's] b1[25 Cyd]"},
      {"SingleColumnValueFilter('f', 'age', <=, 'binary:30', true, true)", "b1[25 Cyd]"},
      {"SingleColumnValueFilter('f', 'age', =, 'binary:30', true, false)", "a1[31 30 Ann blank]"},
      {"SingleColumnValueExcludeFilter('f', 'age', >, 'binary:30')", "a1[Ann blank] a2[Bob it's] b2[Dee]"},
      {"DependentColumnFilter('f', 'age')", "a1[31 30 Ann blank] b1[25 Cyd] b2[40]"},
      {"DependentColumnFilter('f', 'age', true)", "a1[Ann blank] b1[Cyd]"},
      {"DependentColumnFilter('f', 'age', false, =, 'binary:31')", "a1[31 blank]"},
  });
}

TEST(FilterLanguage, Operators) {
  expect_scans({
      {"PrefixFilter('b2') OR PrefixFilter('a') AND ColumnPrefixFilter('no')", "a2[it's] b2[40 Dee]"},
      {"(PrefixFilter('b2')OR(PrefixFilter('a')))AND\n\tColumnPrefixFilter ( 'no' ) ", "a2[it's]"},
      {"ValueFilter(=, 'binary:Ann') OR TimestampsFilter(2)", "a1[31 Ann blank] b2[Dee]"},
      {"SKIP FamilyFilter(=, 'binary:f')", "b1[25 Cyd]"},
      {"SKIP FamilyFilter(=, 'binary:f') AND FirstKeyOnlyFilter()", "b1[25]"},
      {"SKIP PrefixFilter('b2')", "b2[40 Dee]"},
      {"WHILE ValueFilter(!=, 'binary:it''s')", "a1[31 30 Ann blank] a2[Bob]"},
      {"WHILE ValueFilter(!=, 'binary:30')", "a1[31]"},
      {"WHILE PrefixFilter('b')", ""},
      {"WHILE PrefixFilter('a1') OR PrefixFilter('b2')", "a1[31 30 Ann blank] b2[40 Dee]"},
      {"ColumnPrefixFilter('age') AND WHILE RowFilter(!=, 'binary:a2')", "a1[31 30]"},
      {"WHILE FamilyFilter(=, 'binary:f') AND PrefixFilter('b')", "b1[25 Cyd] b2[40]"},
      {"ColumnPrefixFilter('n') AND FirstKeyOnlyFilter()", "a1[Ann] a2[Bob] b1[Cyd] b2[Dee]"},
      {"FirstKeyOnlyFilter() AND ColumnPrefixFilter('n')", "a2[Bob]"},
  });
}

TEST(FilterLanguage, ChangesComeAfterEveryTest) {
  expect_scans({
      {"KeyOnlyFilter() AND ValueFilter(=, 'binary:Bob')", "a2[]"},
      {"KeyOnlyFilter() AND PrefixFilter('b1') OR PrefixFilter('b2')", "b1[ ] b2[40 Dee]"},
      {"SingleColumnValueExcludeFilter('f', 'age', >, 'binary:30') AND "
       "SingleColumnValueFilter('f', 'age', <, 'binary:35', true, true)",
       "a1[Ann blank]"},
  });
}

TEST(FilterLanguage, PageCountsTheRowsReturned) {
  expect_scans({
      {"PageFilter(0)", ""},
      {"PageFilter(1)", "a1[31 30 Ann blank]"},
      {"PageFilter(2) AND ColumnPrefixFilter('age')", "a1[31 30] b1[25]"},
      {"PageFilter(1) AND PrefixFilter('a') OR PageFilter(1) AND PrefixFilter('b')",
       "a1[31 30 Ann blank] b1[25 Cyd]"},
  });
  Filter filter = compile("PageFilter(1)");
  std::vector<Cell> cells = people[0].second;
  EXPECT_EQ(filter.apply("a", cells), Filter::Verdict::keep);
  EXPECT_EQ(filter.apply("b", cells), Filter::Verdict::stop);
}

TEST(FilterLanguage, SeveralExpressionsOrNone) {
  EXPECT_EQ(scan({"PrefixFilter('a2') OR PrefixFilter('b1')", "ColumnPrefixFilter('age')"}), "b1[25]");
  EXPECT_EQ(scan({}), everything);
  EXPECT_TRUE(Filter({}).empty());
  EXPECT_FALSE(compile("PrefixFilter('')").empty());
}

TEST(FilterLanguage, ReversedScans) {
  EXPECT_EQ(scan({"InclusiveStopFilter('b1')"}, Manner::backwards), "b2[40 Dee] b1[25 Cyd]");
  EXPECT_EQ(scan({"PrefixFilter('a') AND PageFilter(1)"}, Manner::backwards), "a2[Bob it's]");
  EXPECT_EQ(scan({"WHILE PrefixFilter('b')"}, Manner::backwards), "b2[40 Dee] b1[25 Cyd]");
}

// Shapes in which the differential test found HBase to depart from its own description; see docs/filters.md.
TEST(FilterLanguage, KeepsToItsDescriptionWhereHBaseDoesNot) {
  expect_scans({
      {"ColumnCountGetFilter(2)", "a1[31 Ann] a2[Bob it's] b1[25 Cyd] b2[40 Dee]"},
      {"MultipleColumnPrefixFilter('', 'age')", everything},
      {"ColumnPaginationFilter(1, 2)", "a1[blank]"},
      {"WHILE ValueFilter(!=, 'binary:Ann') AND PrefixFilter('b1')", "b1[25 Cyd]"},
      {"SKIP PageFilter(1)", "a1[31 30 Ann blank]"},
      {"SKIP ColumnPaginationFilter(2, 0)", "a2[Bob it's] b1[25 Cyd] b2[40 Dee]"},
      {"WHILE DependentColumnFilter('f', 'age')", "a1[31 30 Ann blank]"},
      {"WHILE SingleColumnValueExcludeFilter('f', 'age', !=, 'binary:')",
       "a1[Ann blank] a2[Bob it's] b1[Cyd] b2[Dee]"},
      {"SingleColumnValueFilter('f', 'name', =, 'binary:Bob', true, true) OR ColumnPrefixFilter('nick')",
       "a2[Bob it's] b2[Dee]"},
      {"SingleColumnValueFilter('f', 'name', =, 'binary:Bob', true, true) OR InclusiveStopFilter('a1')",
       "a1[31 30 Ann blank] a2[Bob it's]"},
      {"SingleColumnValueFilter('g', 'nick', =, 'binary:Dee', true, true) AND ColumnValueFilter('f', 'age', "
       ">, 'binary:')",
       "b2[40]"},
      {"PrefixFilter('b1') AND KeyOnlyFilter() AND KeyOnlyFilter(true)",
       R"(b1[\x00\x00\x00\x02 \x00\x00\x00\x03])"},
  });
  EXPECT_EQ(scan({"WHILE InclusiveStopFilter('b1')"}, Manner::backwards), "b2[40 Dee] b1[25 Cyd]");
  EXPECT_EQ(scan({"ColumnPrefixFilter('nick') OR PrefixFilter('a2')"}, Manner::backwards),
            "b2[Dee] a2[Bob it's]");
}

TEST(FilterLanguage, NumbersCompareAsNumbers) {
  EXPECT_TRUE(value_passes("<, 'short:1'", stored<int16_t>(-1)));
  EXPECT_FALSE(value_passes("<, 'binary:\\x00\\x01'", stored<int16_t>(-1)));
  EXPECT_TRUE(value_passes(">=, 'int:-7'", stored<int32_t>(-7)));
  EXPECT_TRUE(value_passes(">, 'long:9007199254740992'", stored<int64_t>(9007199254740993)));
  EXPECT_TRUE(value_passes("=, 'float:0.1'", stored(0.1F)));
  EXPECT_TRUE(value_passes(">, 'double:100'", stored(199.0)));
  EXPECT_FALSE(value_passes(">, 'double:100'", stored(-199.0)));
  EXPECT_TRUE(value_passes("=, 'double:0'", stored(-0.0)));
  EXPECT_FALSE(value_passes(">=, 'double:0'", stored(std::nan(""))));
  EXPECT_TRUE(value_passes("!=, 'double:0'", stored(std::nan(""))));
  EXPECT_FALSE(value_passes("!=, 'int:1'", stored<int64_t>(2)));
}

TEST(FilterLanguage, SubstringIgnoresCase) {
  EXPECT_TRUE(value_passes("=, 'substring:ÉCOLE.'", "une école."));
  EXPECT_FALSE(value_passes("=, 'substring:ÉCOLE.'", "une écoles"));
  EXPECT_TRUE(value_passes("=, 'substring:É'", "\xFF é"));
  EXPECT_TRUE(value_passes("=, 'substring:\\xC9Z'", "-\xC9z"));
  EXPECT_FALSE(value_passes("=, 'substring:\\xC9Z'", "-\xE9z"));
  EXPECT_TRUE(value_passes("=, 'substring:1.*'", "21.*"));
  EXPECT_FALSE(value_passes("=, 'substring:1.*'", "21"));
  EXPECT_TRUE(value_passes("=, 'substring:'", ""));
}

TEST(FilterLanguage, SaysWhatAScanMayAssume) {
  EXPECT_TRUE(compile("PrefixFilter('a') OR SKIP RowFilter(=, 'substring:b')").decides_by_key());
  EXPECT_FALSE(compile("PrefixFilter('a') AND KeyOnlyFilter()").decides_by_key());
  EXPECT_FALSE(compile("WHILE PrefixFilter('a')").decides_by_key());
  EXPECT_FALSE(compile("InclusiveStopFilter('a') AND FirstKeyOnlyFilter()").depends_on_earlier_rows());
  EXPECT_TRUE(compile("PrefixFilter('a') OR SKIP PageFilter(1)").depends_on_earlier_rows());
  EXPECT_EQ(compile("PrefixFilter('b') OR PrefixFilter('d')").bounds(), (KeyRange{"b", "e"}));
  EXPECT_EQ(compile("PageFilter(3) AND RowFilter(=, 'regexstring:^a\\.')").bounds(), (KeyRange{"a.", "a/"}));
  EXPECT_EQ(compile("RowFilter(=, 'regexstring:^abé?[0-9]')").bounds(), (KeyRange{"ab", "ac"}));
}

std::string random_expression(std::mt19937& random, int depth) {
  const std::vector<std::string> leaves = {"PrefixFilter('b')",
                                           "PageFilter(1)",
                                           "InclusiveStopFilter('b1')",
                                           "RowFilter(>, 'binary:a1')",
                                           "RowFilter(=, 'regexstring:^a2')",
                                           "RowFilter(!=, 'binary:a2')",
                                           "FamilyFilter(=, 'binary:f')",
                                           "ColumnPrefixFilter('age')"};
  const auto choice = depth == 0 ? 0 : random() % 6;
  if (choice == 0) return leaves[random() % leaves.size()];
  const std::string left = random_expression(random, depth - 1);
  if (choice <= 2) return (choice == 1 ? "SKIP " : "WHILE ") + left;
  return fmt::format("({} {} {})", left, choice == 3 ? "OR" : "AND", random_expression(random, depth - 1));
}

TEST(FilterLanguage, BoundsChangeNoResult) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string expression = random_expression(random, 3);
    ASSERT_EQ(scan({expression}), scan({expression}, Manner::ignoring_bounds)) << expression;
  }
}

TEST(FilterLanguage, ErrorsPointAtTheFault) {
  const Cases cases = {
      {"", "position 1 (the end): expected a filter"},
      {"prefixFilter('a')", R"x(position 1 ("prefixFilter('a')"): no filter is named 'prefixFilter')x"},
      {"KeyOnlyFilter", "position 14 (the end): expected (; write KeyOnlyFilter([LENGTH_AS_VALUE])"},
      {"PrefixFilter('é') and", R"(position 19 ("and"): expected AND, OR or the end)"},
      {"KeyOnlyFilter() AND", "position 20 (the end): expected a filter"},
      {"(KeyOnlyFilter()", "position 17 (the end): expected AND, OR or )"},
      {"PrefixFilter('a'')", R"x(position 14 ("'a'')"): this string has no closing quote)x"},
      {"PrefixFilter('it's')", R"x(position 18 ("s')"): expected a comma or ))x"},
      {"PrefixFilter(a)", R"x(position 14 ("a)"): expected a string in single quotes)x"},
      {"PrefixFilter('a',)", R"x(position 18 (")"): expected an argument)x"},
      {"PrefixFilter()", R"x(position 14 (")"): too few arguments; write PrefixFilter('PREFIX'))x"},
      {"PageFilter(1, 2)", R"x(position 15 ("2)"): too many arguments)x"},
      {"PageFilter(-1)", R"x(position 12 ("-1)"): expected a whole number)x"},
      {"PageFilter(9223372036854775808)", "expected a whole number"},
      {"KeyOnlyFilter(yes)", "expected true or false"},
      {"SingleColumnValueFilter('f', 'q', =, 'binary:', true)", "too few arguments"},
      {"RowFilter(==, 'binary:a')", "expected one of < <= = != >= >"},
      {"RowFilter(=, 'a')", R"x(position 14 ("'a')"): a comparator is 'TYPE:OPERAND')x"},
      {"RowFilter(=, 'bool:true')", "no comparator is named 'bool'"},
      {"RowFilter(<, 'substring:a')", "substring works only with = and !="},
      {"RowFilter(=, 'short:40000')", "'40000' is not a number of type short"},
      {"RowFilter(=, 'regexstring:(a')", R"x(position 14 ("'regexstring:(a')"): bad regex: missing ))x"},
  };
  for (const auto& [expression, part] : cases) {
    const std::string message = refusal(expression);
    EXPECT_NE(message.find(part), std::string::npos) << expression << " gave " << message;
  }
}

TEST(FilterLanguage, Limits) {
  const auto nested = [](size_t depth) {
    return repeat("(", depth) + "KeyOnlyFilter()" + repeat(")", depth);
  };
  EXPECT_EQ(refusal(nested(filtering::max_nesting)), "no error");
  EXPECT_TRUE(refusal(nested(filtering::max_nesting + 1)).ends_with("nested more than 64 levels deep"));
  EXPECT_TRUE(refusal(repeat("SKIP WHILE ", 20'000)).ends_with("nested more than 64 levels deep"));
  EXPECT_EQ(refusal("PrefixFilter('" + repeat("\\x00", max_row_bytes) + "')"), "no error");
  EXPECT_EQ(refusal(repeat(" ", 262'145)), "the filter is 262145 bytes long; the limit is 262144");
  EXPECT_EQ(scan({repeat("PrefixFilter('c') OR ", 10'000) + "PrefixFilter('b2')"}), "b2[40 Dee]");
  const std::string large = "RowFilter(=, 'regexstring:" + repeat("a{1000}", 100) + "') OR ";
  EXPECT_TRUE(refusal(repeat(large, 300)).ends_with("use fewer or simpler ones"));
}

}  // namespace
}  // namespace rowmill::storage
