#pragma once

#include <rowmill/abi.h>

#include <functional>
#include <span>
#include <vector>

#include "actors/engine/key_sort.hpp"
#include "actors/engine/map_output.hpp"

namespace rowmill::engine {

// Turns the pieces of one slice into reduce input. It keeps its memory from one slice to the next.
class Grouper {
 public:
  // Calls `reduce` with a few thousand groups at a time, in key order. A key's values are in the order of
  // their tasks, and within a task as they were emitted, provided that each lane's pieces are in order.
  void group(std::span<const Piece> pieces, const std::function<void(const rowmill_groups&)>& reduce);

 private:
  void gather(std::span<const Piece> pieces);

  KeySorter sorter_;
  std::vector<rowmill_bytes> keys_;
  std::vector<rowmill_bytes> values_;
  std::vector<rowmill_bytes> group_keys_;
  std::vector<uint32_t> group_ends_;
  std::vector<rowmill_bytes> group_values_;
};

}  // namespace rowmill::engine
