#pragma once

#include <rowmill/abi.h>
#include <rowmill/bytes.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"

namespace rowmill::engine {

// A column or a family that a job reads or writes.
struct DeclaredColumn {
  ColumnSelector name;
  std::optional<Type> type;
  ROWMILL_FIELDS(name, type)
};

// A batch of reduce output, and whatever keeps it valid.
struct OutputCells {
  std::string_view data;
  std::span<const rowmill_cell> cells;
  std::shared_ptr<const void> owner;
};

inline std::string_view row_of(const rowmill_cell& cell, const char* data) {
  return {data + cell.row_begin, cell.row_size};
}

inline std::string_view value_of(const rowmill_cell& cell, const char* data) {
  return {data + cell.value_begin, cell.value_size};
}

inline std::string_view qualifier_of(const rowmill_cell& cell, const char* data,
                                     const DeclaredColumn& target) {
  if (target.name.qualifier) return *target.name.qualifier;
  return {data + cell.value_begin + cell.value_size, cell.qualifier_size};
}

// Where one reducer's output goes. Nothing that it writes shows until the job commits.
class Sink {
 public:
  struct Written {
    std::vector<std::string> files;  // their names, oldest first; each is synced
    uint64_t rows = 0;
    uint64_t cells = 0;
  };

  virtual ~Sink() = default;
  virtual void add(OutputCells cells) = 0;
  virtual Written finish() = 0;
};

}  // namespace rowmill::engine
