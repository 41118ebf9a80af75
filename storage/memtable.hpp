#pragma once

#include <absl/container/btree_map.h>

#include <atomic>
#include <cstdint>
#include <memory_resource>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <vector>

#include "storage/cell.hpp"

namespace rowmill::storage {

// A region's unflushed writes. Cells are only ever added, so a reader needs no more than a sequence number
// to see one instant. Any thread may call; what it hands out is valid while the memtable is.
class Memtable {
 public:
  // A cell, linked to the write to its row that came before it.
  struct Entry {
    Cell cell;
    const Entry* older = nullptr;
    size_t depth = 0;  // how many are older
  };
  struct Row {
    std::string_view key;
    const Entry* newest = nullptr;
  };

  // Copies the cells, whose sequences rise and are above all earlier ones.
  void add(std::string_view row, std::span<const Cell> cells);

  // Appends up to `limit` rows of `range` to `rows`: the first ones in order or, reversed, the last ones.
  void read(const KeyRange& range, bool reversed, size_t limit, std::vector<Row>& rows) const;

  size_t rows() const;
  size_t bytes() const;
  // A read walks all of a row's writes. Whether such walks have by now cost more than a flush would.
  bool is_slow_to_read() const;

 private:
  mutable std::shared_mutex mutex_;
  std::pmr::monotonic_buffer_resource keys_;  // apart, so that a search touches little memory
  std::pmr::monotonic_buffer_resource cells_;
  absl::btree_map<std::string_view, const Entry*> rows_;
  std::atomic<size_t> bytes_ = 0;
  mutable std::atomic<size_t> steps_walked_ = 0;
};

}  // namespace rowmill::storage
