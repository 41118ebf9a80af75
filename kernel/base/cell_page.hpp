// The cells that a get or one step of a scan returns, as a batch with one row per cell.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernel/base/batch.hpp"

namespace rowmill {

struct PageCell {
  // Empty where the cell belongs to the same row as the cell before it, which may be on an earlier page.
  std::string_view row;
  std::string_view family;
  std::string_view qualifier;
  int64_t timestamp = 0;
  std::string_view value;
};

class CellPageBuilder {
 public:
  CellPageBuilder() {
    for (const uint32_t width : {0U, 0U, 0U, uint32_t{sizeof(int64_t)}, 0U}) columns_.emplace_back(width);
  }

  void add(const PageCell& cell) {
    columns_[0].add(cell.row);
    columns_[1].add(cell.family);
    columns_[2].add(cell.qualifier);
    columns_[3].add_fixed(cell.timestamp);
    columns_[4].add(cell.value);
  }

  size_t bytes() const {
    size_t total = 0;
    for (const ColumnBuilder& column : columns_) total += column.bytes();
    return total;
  }

  Batch finish() && { return Batch::of(std::move(columns_)); }

 private:
  std::vector<ColumnBuilder> columns_;
};

// Throws unless a batch from another process has a page's columns.
inline void check_cell_page(const Batch& page) {
  if (page.columns.size() != 5 || page.columns[3].begins != nullptr ||
      page.columns[3].width != sizeof(int64_t)) {
    throw Error(ErrorCode::invalid, "the batch is not a page of cells");
  }
}

inline PageCell page_cell(const Batch& page, uint32_t index) {
  const auto field = [&](size_t column) { return value_at(page.columns[column], index); };
  return {field(0), field(1), field(2), load<int64_t>(field(3).data()), field(4)};
}

}  // namespace rowmill
