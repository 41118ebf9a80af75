#pragma once

#include <absl/container/btree_set.h>
#include <rowmill/bytes.hpp>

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
  // A row in the index, with the first bytes of its key, so that a search seldom leaves the tree's nodes.
  struct Slot {
    explicit Slot(Row& target)
        : high(sort_prefix(target.key)), low(sort_prefix(target.key, 8)), row(&target) {}
    bool operator<(const Slot& other) const {
      if (high != other.high) return high < other.high;
      return low != other.low ? low < other.low : row->key < other.row->key;
    }

    uint64_t high;
    uint64_t low;
    Row* row;
  };
  using Index = absl::btree_set<Slot>;

  Row& find_or_add(std::string_view key);
  Index::const_iterator first_from(std::string_view key) const;
  // Room for an object and `extra` bytes after it.
  template <class T>
  char* allocate(size_t extra);

  mutable std::shared_mutex mutex_;
  std::pmr::monotonic_buffer_resource arena_;
  Index rows_;
  std::atomic<size_t> bytes_ = 0;
  mutable std::atomic<size_t> steps_walked_ = 0;
};

}  // namespace rowmill::storage
