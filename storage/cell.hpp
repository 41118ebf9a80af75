#pragma once

#include <rowmill/bytes.hpp>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "kernel/base/model.hpp"

namespace rowmill::storage {

// A put or a delete marker within a row. It points into memory that something else owns.
struct Cell {
  std::string_view family;     // empty in a marker that covers every family
  std::string_view qualifier;  // empty in a family's marker
  std::string_view value;
  int64_t timestamp = 0;
  uint64_t sequence = 0;  // its place in the region's write order
  CellKind kind = CellKind::put;
};

// As string_view::compare, without a call for short strings.
[[gnu::always_inline]] inline int compare_bytes(std::string_view left, std::string_view right) {
  const size_t shorter = std::min(left.size(), right.size());
  uint64_t left_word = 0;
  uint64_t right_word = 0;
  if (shorter < 8) {
    left_word = sort_prefix(left);
    right_word = sort_prefix(right);
  } else if (shorter <= 64) {
    // The last word may overlap the one before it.
    for (size_t offset = 0; offset < shorter && left_word == right_word; offset += 8) {
      left_word = __builtin_bswap64(load<uint64_t>(left.data() + std::min(offset, shorter - 8)));
      right_word = __builtin_bswap64(load<uint64_t>(right.data() + std::min(offset, shorter - 8)));
    }
  } else {
    return left.compare(right);
  }
  if (left_word != right_word) return left_word < right_word ? -1 : 1;
  return static_cast<int>(left.size() > right.size()) - static_cast<int>(left.size() < right.size());
}

// Each of these has a family and a qualifier.
template <class Left, class Right>
int compare_columns(const Left& left, const Right& right) {
  const int order = compare_bytes(left.family, right.family);
  return order != 0 ? order : compare_bytes(left.qualifier, right.qualifier);
}

template <class Left, class Right>
[[gnu::always_inline]] inline bool same_column(const Left& left, const Right& right) {
  return same_bytes(left.qualifier, right.qualifier) && same_bytes(left.family, right.family);
}

struct ColumnName {
  std::string_view family;
  std::string_view qualifier;
};

inline bool is_family_marker(CellKind kind) {
  return kind == CellKind::delete_family || kind == CellKind::delete_family_version;
}

// The order of a row's cells in a segment: by column, then oldest write first.
inline bool stored_before(const Cell& left, const Cell& right) {
  const int order = compare_columns(left, right);
  return order != 0 ? order < 0 : left.sequence < right.sequence;
}

}  // namespace rowmill::storage
