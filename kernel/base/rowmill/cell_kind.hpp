#pragma once

#include <cstdint>

namespace rowmill {

// HBase's type codes.
enum class CellKind : uint8_t {
  put = 4,
  delete_version = 8,          // the column's version at exactly this timestamp
  delete_family_version = 10,  // the family's cells at exactly this timestamp
  delete_column = 12,          // the column's versions up to this timestamp
  delete_family = 14,          // the family's cells up to this timestamp
};

// As a number of versions to read: as many as there are.
inline constexpr uint32_t all_versions = UINT32_MAX;

}  // namespace rowmill
