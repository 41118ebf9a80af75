#include "client/library/scan_bookmark.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "kernel/base/cell_page.hpp"

namespace rowmill::client {
namespace {

// A row's key where it starts, and the number of the read that gave the cell.
using Cells = std::vector<std::pair<std::string, int64_t>>;

// The table has the rows "a" to "t", of one to five cells.
Cells read(const wire::Scan& request, int64_t number) {
  std::vector<std::string> rows;
  for (std::string row = "a"; row <= "t"; ++row[0]) {
    if (request.scan.range.contains(row)) rows.push_back(row);
  }
  if (request.scan.reversed) std::ranges::reverse(rows);
  if (!request.rows.empty()) rows = request.rows;
  std::erase_if(rows, [](const std::string& row) { return row > "t"; });
  rows.resize(std::min(rows.size(), request.limit.value_or(SIZE_MAX)));
  Cells cells;
  for (const std::string& row : rows) {
    for (int cell = 0; cell <= row[0] % 5; ++cell) cells.emplace_back(cell == 0 ? row : "", number);
  }
  return cells;
}

// Pages of any size, and a loss after one in four.
Cells read_with_losses(const wire::Scan& request, std::mt19937& random) {
  ScanBookmark bookmark(request, 7);
  std::deque<Batch> ready;
  int64_t reads = 0;
  Cells source = read(request, reads);
  for (size_t next = 0;;) {
    CellPageBuilder page;
    for (const size_t end = std::min(next + random() % 9, source.size()); next < end; ++next)
      page.add({.row = source[next].first, .timestamp = source[next].second});
    bookmark.take({std::move(page).finish(), next == source.size() ? 0U : 1U}, ready);
    if (next == source.size()) break;
    if (random() % 4 != 0) continue;
    const wire::Scan rest = bookmark.resume().value_or(wire::Scan{});
    EXPECT_EQ(rest.version, 7U);
    source = read(rest, ++reads);
    next = 0;
  }
  Cells found;
  for (const Batch& page : ready) {
    for (uint32_t index = 0; index < page.rows; ++index)
      found.emplace_back(page_cell(page, index).row, page_cell(page, index).timestamp);
  }
  return found;
}

TEST(ScanBookmark, GivesEachRowOnceAndFromOneRead) {
  for (uint32_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    wire::Scan request{.scan = {.range = {"c", "r"}, .reversed = seed % 3 == 1}};
    if (seed % 3 == 2) request.rows = {"x", "d", "d", "b", "y", "d", "s", "c", "c", "z"};
    if (seed % 2 == 0) request.limit = 1 + random() % 20;
    const Cells expected = read(request, 0);
    const Cells found = read_with_losses(request, random);
    ASSERT_EQ(found.size(), expected.size());
    for (size_t index = 0; index < found.size(); ++index) {
      ASSERT_EQ(found[index].first, expected[index].first);
      ASSERT_TRUE(!found[index].first.empty() || found[index].second == found[index - 1].second);
    }
  }
}

}  // namespace
}  // namespace rowmill::client
