#include "client/library/scan_bookmark.hpp"

#include <algorithm>

#include "kernel/base/cell_page.hpp"

namespace rowmill::client {
namespace {

constexpr size_t max_held_bytes = size_t{64} << 20;
constexpr int most_fruitless_resumptions = 16;

Batch cells_from(const Batch& page, uint32_t first) {
  if (first == 0) return page;
  CellPageBuilder cells;
  for (uint32_t index = first; index < page.rows; ++index) cells.add(page_cell(page, index));
  return std::move(cells).finish();
}

}  // namespace

bool ScanBookmark::suits(const wire::Scan& request) {
  return std::ranges::none_of(request.scan.filters, [](const std::string& filter) {
    return filter.find("PageFilter") != std::string::npos || filter.find("WHILE") != std::string::npos;
  });
}

ScanBookmark::ScanBookmark(wire::Scan request, uint64_t version) : rest_(std::move(request)) {
  rest_.version = version;
}

void ScanBookmark::take(const wire::Page& page, std::deque<Batch>& ready) {
  const Batch& cells = page.cells;
  std::optional<uint32_t> last_start;
  for (uint32_t index = 0; index < cells.rows; ++index) {
    const std::string_view row = value_at(cells.columns[0], index);
    if (row.empty()) continue;
    pass_row(row);
    last_start = index;
  }
  const uint32_t whole = page.scanner == 0 ? cells.rows : last_start.value_or(0);
  if (last_start || page.scanner == 0) {
    release(ready);
    open_row_bytes_ = 0;
  }
  if (whole != 0) ready.emplace_back(cells).rows = whole;
  if (whole != cells.rows) open_row_bytes_ += held_.emplace_back(cells_from(cells, whole)).bytes();
  if (open_row_bytes_ > max_held_bytes) release(ready);
}

void ScanBookmark::pass_row(std::string_view next) {
  if (!open_row_.empty()) {
    if (rest_.limit) --*rest_.limit;
    if (!rest_.rows.empty()) ++open_row_index_;
    fruitless_resumptions_ = 0;
  }
  while (open_row_index_ < rest_.rows.size() && rest_.rows[open_row_index_] != next) ++open_row_index_;
  open_row_ = next;
}

void ScanBookmark::release(std::deque<Batch>& ready) {
  std::ranges::move(std::exchange(held_, {}), std::back_inserter(ready));
}

std::optional<wire::Scan> ScanBookmark::resume() {
  if (open_row_bytes_ > max_held_bytes || ++fruitless_resumptions_ > most_fruitless_resumptions) return {};
  const std::string row = std::exchange(open_row_, {});
  held_.clear();
  open_row_bytes_ = 0;
  if (row.empty()) return rest_;
  if (!rest_.rows.empty()) {
    rest_.rows.erase(rest_.rows.begin(),
                     rest_.rows.begin() + static_cast<std::ptrdiff_t>(std::exchange(open_row_index_, 0)));
  } else if (rest_.scan.reversed) {
    rest_.scan.range.stop = row + '\0';
  } else {
    rest_.scan.range.start = row;
  }
  return rest_;
}

}  // namespace rowmill::client
