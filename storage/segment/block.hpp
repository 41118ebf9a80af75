#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/cell.hpp"
#include "storage/segment/chunk.hpp"

namespace rowmill::storage {

// A column that many of a block's rows have, with an element for every row. It holds a row's last write to
// the column, if that is a put.
struct DenseColumn : ColumnName {
  BitmapChunk present;
  StringChunk values;
  IntegerChunk timestamps;
  IntegerChunk sequences;

  [[gnu::always_inline]] Cell cell(uint32_t row) const {
    return {family, qualifier, values.at(row), static_cast<int64_t>(timestamps.at(row)), sequences.at(row)};
  }
};

// Some adjacent rows of a segment. The cells that no dense column holds are loose: they are numbered by
// row, and within a row in the order of stored_before. Any thread may call.
class Block {
 public:
  // Reads the directory alone.
  Block(const IndexEntry& entry, std::string_view bytes, BlockPlace place);

  const KeyChunk& keys() const { return keys_; }
  const BloomChunk& bloom() const { return bloom_; }

  // Ordered by name.
  std::span<const DenseColumn> dense() const { return dense_; }
  const DenseColumn* find_dense(const ColumnName& name) const;

  bool has_loose() const { return loose_cells_ != 0; }
  // The number of a row's first loose cell, and the number after its last.
  std::pair<uint32_t, uint32_t> loose_range(uint32_t row) const {
    if (!has_loose()) return {0, 0};
    const uint64_t begin = loose_starts_.at(row);
    const uint64_t end = loose_starts_.at(row + 1);
    place_.require(begin <= end && end <= loose_cells_, "a row points outside its cells");
    return {begin, end};
  }
  ColumnName loose_name(uint32_t cell) const { return {families_.at(cell), qualifiers_.at(cell)}; }
  Cell loose_cell(uint32_t cell) const;

  void verify() const;

 private:
  BlockPlace place_;
  uint32_t loose_cells_ = 0;
  std::vector<DenseColumn> dense_;
  KeyChunk keys_;
  BloomChunk bloom_;
  IntegerChunk loose_starts_;
  StringChunk families_;
  StringChunk qualifiers_;
  StringChunk values_;
  IntegerChunk timestamps_;
  IntegerChunk sequences_;
  IntegerChunk kinds_;
  std::vector<const Chunk*> chunks_;
};

}  // namespace rowmill::storage
