#pragma once

#include <cstdint>
#include <string_view>

#include "kernel/base/model.hpp"

namespace rowmill::storage {

// A put or a delete marker within a row. It points into memory that something else owns.
struct Cell {
  std::string_view family;
  std::string_view qualifier;  // empty in a family's marker
  std::string_view value;
  int64_t timestamp = 0;
  uint64_t sequence = 0;  // its place in the region's write order
  CellKind kind = CellKind::put;
};

// The order of a row's cells in a segment: by column, then oldest write first.
inline bool stored_before(const Cell& left, const Cell& right) {
  if (const int order = left.family.compare(right.family)) return order < 0;
  if (const int order = left.qualifier.compare(right.qualifier)) return order < 0;
  return left.sequence < right.sequence;
}

}  // namespace rowmill::storage
