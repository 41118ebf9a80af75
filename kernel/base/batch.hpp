#pragma once

#include <rowmill/column.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/base/pack.hpp"

namespace rowmill {

// Rows laid out by column: the unit in which data moves. It is a set of views and whatever keeps them
// valid, so a copy shares the bytes. Packed, it is one MessagePack value whose columns are read in place.
struct Batch {
  uint32_t rows = 0;
  std::vector<ColumnView> columns;
  // The rows that count, ascending. Nothing: all.
  std::optional<std::vector<uint32_t>> selection;
  // The rows' keys, valid while this batch is. Decoding waits for the first call, since many jobs never
  // look; call from one thread at a time. Empty if the batch has no keys.
  std::function<ColumnView()> keys;
  std::shared_ptr<const void> owner;

  // A batch of equally long columns, which it takes over.
  static Batch of(std::vector<ColumnBuilder> builders);

  uint32_t selected() const { return selection ? static_cast<uint32_t>(selection->size()) : rows; }
  // The bytes that its columns span: what it costs in credit.
  size_t bytes() const;

  // For a batch with no selection or keys, whose values lie back to back as ColumnBuilder lays them.
  void pack(Packer& out) const;
  // Checks every offset and code. The columns point into the parsed bytes: the caller sets `owner`.
  void unpack(PackedValue in);
};

// Throws `invalid` unless every value that `rows` rows can name lies within `data_bytes` of data. The
// caller has checked the lengths of the column's arrays.
void check_column(const ColumnView& column, uint32_t rows, size_t data_bytes);

}  // namespace rowmill
