#pragma once

#include <rowmill/abi.h>

#include <functional>
#include <span>
#include <vector>

#include "actors/engine/key_shape.hpp"
#include "actors/engine/key_sort.hpp"
#include "actors/engine/piece.hpp"

namespace rowmill::engine {

// The records of unsorted pieces, by key, then by split, and then as they were emitted, provided that each
// lane's pieces are in order. It keeps its memory from one sort to the next.
struct SortedRecords {
  void sort(std::span<const Piece> pieces);

  // By split. `sorter` has their order.
  std::vector<rowmill_bytes> keys;
  std::vector<rowmill_bytes> values;
  KeySorter sorter;
};

// What takes reduce input: a few thousand groups at a time, in key order.
struct GroupConsumer {
  KeyShape shape;
  std::function<void(const rowmill_groups&)> reduce;
  std::function<void(size_t records)> passed;  // for showing progress
};

// Turns the pieces of one slice into reduce input. It keeps its memory from one slice to the next.
class Grouper {
 public:
  void group(std::span<const Piece> pieces, const GroupConsumer& consumer);

 private:
  std::span<const uint32_t> find_group_ends(KeyShape shape);

  SortedRecords records_;
  std::vector<uint32_t> wider_ends_;
  std::vector<rowmill_bytes> group_keys_;
  std::vector<size_t> group_ends_;
  std::vector<rowmill_bytes> group_values_;
};

}  // namespace rowmill::engine
