// The handles that a job's constructor gets for what it declares, and what the SDK keeps of them.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/bytes.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// A column of an input table or a field of input files, as a T; or, as Cells, a whole row.
template <class T>
struct Input {
  uint32_t slot = 0;
  bool is_text = false;
  bool holds_numbers = false;  // as its table declares, so that no bytes in it are Hive's \N
};

// A column of an output, as a T.
template <class T>
struct Target {
  uint32_t index = 0;
  uint32_t output = 0;
};

// A family of an output, for columns whose qualifiers the job makes up.
struct TargetFamily {
  uint32_t index = 0;
  uint32_t output = 0;
};

// A whole output table: for deleting rows, and for cells of any family.
struct TargetTable {
  uint32_t index = 0;
  uint32_t output = 0;
};

// The lines of an output folder's files.
struct TargetLines {
  uint32_t index = 0;
  uint32_t output = 0;
};

// A table that the job looks rows up in.
struct Lookup {
  uint32_t index = 0;
};

struct Counter {
  uint32_t index = 0;
};

// Records that gave no output because what the job needs is absent, empty or Hive's \N.
inline constexpr Counter skipped_records{0};

namespace detail {

struct Declared {
  void declare(const rowmill_declaration& declaration) const { host->declare(host->self, &declaration); }

  // Returns the index of the target that it declares.
  uint32_t add_target(const rowmill_declaration& declaration) {
    declare(declaration);
    targets.emplace_back(view(declaration.name));
    return static_cast<uint32_t>(targets.size() - 1);
  }

  const rowmill_host* host = nullptr;     // of the call in progress
  std::span<const rowmill_place> places;  // the inputs, during the constructor
  std::vector<std::string> inputs;        // by slot, for messages
  std::vector<std::string> targets;       // F:Q, F, or empty
  std::vector<std::string> counters{"SKIPPED_RECORDS"};
  uint32_t outputs = 0;
  uint32_t lookups = 0;
  uint32_t reducers = 1;
  uint32_t task = 0;
  bool whole_files = false;
  bool map_is_pure = false;
  bool map_only = false;
  // From a key's bytes and the number of reducers. Empty: the host cuts the keys into ranges.
  std::function<uint32_t(std::string_view, uint32_t)> partitioner;
};

}  // namespace detail
}  // namespace rowmill
