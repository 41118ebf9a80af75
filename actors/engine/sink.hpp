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

// What a job writes: a column; a family; a whole table, whose name has no family; or lines.
struct Target {
  ColumnSelector name;
  std::optional<Type> type;
  uint32_t output = 0;
  bool is_lines = false;
  std::optional<Family> settings;  // for a family that has to be made
  ROWMILL_FIELDS(name, type, output, is_lines, settings)
};

// A batch of reduce output, and whatever keeps it valid.
struct OutputCells {
  std::string_view data;
  std::span<const rowmill_cell> cells;
  std::shared_ptr<const void> owner;
};

inline bool is_put(const rowmill_cell& cell) { return cell.kind == static_cast<uint8_t>(CellKind::put); }

inline std::string_view row_of(const rowmill_cell& cell, const char* data) {
  return {data + cell.row_begin, cell.row_size};
}

inline std::string_view value_of(const rowmill_cell& cell, const char* data) {
  return {data + cell.value_begin, cell.value_size};
}

inline std::string_view qualifier_of(const rowmill_cell& cell, const char* data, const Target& target) {
  if (target.name.qualifier) return *target.name.qualifier;
  return {data + cell.value_begin + cell.value_size, cell.qualifier_size};
}

// Where one part of an output goes. Nothing that it writes shows until the job commits.
class Sink {
 public:
  struct Written {
    std::vector<std::string> files;  // their names, oldest first; each is synced
    uint64_t rows = 0;
    uint64_t cells = 0;
    bool has_puts = false;
    bool has_timestamps = false;  // other than the commit's
    ROWMILL_FIELDS(files, rows, cells, has_puts, has_timestamps)
  };

  virtual ~Sink() = default;
  virtual void add(OutputCells cells) = 0;
  virtual Written finish() = 0;
};

}  // namespace rowmill::engine
