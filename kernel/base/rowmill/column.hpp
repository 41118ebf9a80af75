// Reading and building the columns of a batch. layout.h has the layout.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <cstdint>
#include <string_view>

namespace rowmill {

// Points into memory that something else owns.
using ColumnView = rowmill_column;

[[gnu::always_inline]] inline bool is_present(const ColumnView& column, uint32_t row) {
  return column.present == nullptr || ((column.present[row / 8] >> (row % 8)) & 1) != 0;
}

// Value number `index`, whatever rows hold it.
[[gnu::always_inline]] inline std::string_view stored_value(const ColumnView& column, uint32_t index) {
  if (column.begins == nullptr) return {column.data + size_t{index} * column.width, column.width};
  const auto begin = load<uint32_t>(column.begins, index);
  return {column.data + begin, load<uint32_t>(column.ends, index) - begin};
}

[[gnu::always_inline]] inline std::string_view value_at(const ColumnView& column, uint32_t row) {
  return stored_value(column, column.codes == nullptr ? row : load<uint16_t>(column.codes, row));
}

// Builds a column of values laid back to back, a row at a time. It holds less than 4 GiB.
class ColumnBuilder {
 public:
  // With a `width`, every value must be that long; with 0 they may vary.
  explicit ColumnBuilder(uint32_t width = 0) : width_(width) {
    if (width == 0) offsets_.append_value(uint32_t{0});
  }

  void reserve(size_t rows, size_t data_bytes) {
    data_.reserve(data_bytes + 1);
    if (width_ == 0) offsets_.reserve((rows + 2) * sizeof(uint32_t));
  }

  [[gnu::always_inline]] void add(std::string_view value) {
    data_.append(value);
    if (width_ == 0) offsets_.append_value(static_cast<uint32_t>(data_.size()));
    ++rows_;
  }

  // Adds the bytes of `value` to a column whose width is its size.
  template <class T>
  [[gnu::always_inline]] void add_fixed(const T& value) {
    data_.append_value(value);
    ++rows_;
  }

  void add_absent() {
    mark_present_up_to(rows_ + 1);
    reinterpret_cast<uint8_t*>(present_.data())[rows_ / 8] &= static_cast<uint8_t>(~(1U << (rows_ % 8)));
    std::memset(data_.extend(width_), 0, width_);
    if (width_ == 0) offsets_.append_value(static_cast<uint32_t>(data_.size()));
    ++rows_;
  }

  uint32_t rows() const { return rows_; }
  size_t bytes() const { return data_.size() + offsets_.size(); }

  // Valid until the next change; a move of the builder is not one.
  ColumnView view() {
    if (data_.size() > UINT32_MAX) throw Error(ErrorCode::invalid, "one column of a batch exceeds 4 GiB");
    ColumnView column{.data = data_.data(), .width = width_, .values = rows_};
    if (width_ == 0) {
      column.begins = offsets_.data();
      column.ends = offsets_.data() + sizeof(uint32_t);
    }
    if (!present_.empty()) {
      mark_present_up_to(rows_);
      column.present = reinterpret_cast<const uint8_t*>(present_.data());
    }
    return column;
  }

  // Gives up the column, and makes room for about as much again.
  ColumnBuilder take() {
    ColumnBuilder next(width_);
    next.reserve(rows_ + rows_ / 8, data_.size() + data_.size() / 8);
    return std::exchange(*this, std::move(next));
  }

  void clear() {
    data_.clear();
    present_.clear();
    if (width_ == 0) offsets_.resize(sizeof(uint32_t));
    rows_ = 0;
  }

 private:
  void mark_present_up_to(uint32_t rows) {
    const size_t missing = (size_t{rows} + 7) / 8 - present_.size();
    std::memset(present_.extend(missing), 0xFF, missing);
  }

  Buffer data_;
  Buffer offsets_;
  Buffer present_;  // empty until a row is absent
  uint32_t width_;
  uint32_t rows_ = 0;
};

}  // namespace rowmill
