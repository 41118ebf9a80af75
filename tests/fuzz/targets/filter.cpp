// The input is a filter expression. The two scanners must agree on the rows that it keeps.
#include <algorithm>

#include "tests/fuzz/targets/target.hpp"
#include "tests/storage_read/tables.hpp"

namespace rowmill::fuzz {
namespace {

using namespace storage;
using namespace storage::test;

std::vector<std::string> seeds() {
  return {"RowFilter(=, 'regexstring:^a.*(b|\\xFF)[0-9]+$') OR RowFilter(!=, 'regexstring:^.*b.*$')",
          "RowFilter(=, 'regexstring:^\\Qa:\\E') AND InclusiveStopFilter('b''')",
          "(PrefixFilter('a') OR RowFilter(>=, 'binaryprefix:\\xC3')) AND PageFilter(3)",
          "WHILE RowFilter(<, 'binary:b') OR SKIP ValueFilter(!=, 'substring:É')",
          "FamilyFilter(<=, 'binary:f') AND QualifierFilter(=, 'regexstring:n$') AND KeyOnlyFilter(true)",
          "ColumnPrefixFilter('q') OR MultipleColumnPrefixFilter('n', '') AND FirstKeyOnlyFilter()",
          "ColumnRangeFilter('a', true, '', false) AND TimestampsFilter(1, 2)",
          "ColumnCountGetFilter(2) AND ColumnPaginationFilter(1, 1)",
          "ColumnValueFilter('f', 'n', >, 'long:-1') OR ValueFilter(<, 'float:1e3')",
          "SingleColumnValueFilter('f', 'n', >, 'double:100', true, false)",
          "SingleColumnValueExcludeFilter('f', 'q', =, 'int:7') OR ValueFilter(=, 'short:7')",
          "DependentColumnFilter('f', 'q', true, =, 'binary:ab')"};
}

std::shared_ptr<const TableSnapshot> make_table() {
  Writes writes;
  for (const std::string key : {"A", "a", "a\nb", "a:1", "ab", "ab12", "b'", "ba", "é", "\xFF", "\xFF\xFF"}) {
    writes[key] = {put("f", "n", 1, "12345678"), put("f", "q", 2, key)};
    if (key.size() == 2)
      writes[key].insert(writes[key].end(), {put("f", "q", 1, ""), put("g", "", 2, "1234")});
  }
  return table_of({{{.name = "f", .versions = 2}, {.name = "g"}}}, {segment_layer(writes)});
}

void read(std::string_view input) {
  static const auto table = make_table();
  ScanSpec scan{.filters = {std::string(input)}, .versions = 2};
  std::vector<Version> rows = scan_rows(table, scan);
  rows.erase(std::ranges::unique(rows, {}, &Version::row).begin(), rows.end());
  expect(std::ranges::equal(rows, scan_batches(table, scan, {{"f", "q"}}), {}, &Version::row, &BatchRow::key),
         "the scanners keep different rows");
  scan.reversed = true;
  scan_rows(table, scan);
}

}  // namespace

const Target filter_target{"filter", seeds, read};

}  // namespace rowmill::fuzz
