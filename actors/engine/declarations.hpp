// All that a job says of itself.
#pragma once

#include <rowmill/abi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/job_setup.hpp"
#include "actors/engine/key_shape.hpp"
#include "actors/engine/sink.hpp"

namespace rowmill::engine {

inline constexpr uint32_t max_reducers = 1024;

struct DeclaredColumn {
  ColumnSelector name;
  std::optional<Type> type;
  ROWMILL_FIELDS(name, type)
};

// A field of a file: by name or, if that is empty, by number.
struct DeclaredField {
  uint32_t number = 0;
  std::string name;
  ROWMILL_FIELDS(number, name)
};

// What the job reads of one input.
struct Reading {
  std::vector<DeclaredColumn> columns;
  std::vector<DeclaredField> file_fields;
  std::vector<uint32_t> slots;         // among map's columns, of each of the above
  std::optional<uint32_t> cells_slot;  // of the whole row, which the scanner gives as its last column
  uint32_t expected_fields = 0;
  ScanSpec scan;
  ROWMILL_FIELDS(columns, file_fields, slots, cells_slot, expected_fields, scan)
};

struct DeclaredLookup {
  std::string table;
  uint32_t versions = 1;
  ROWMILL_FIELDS(table, versions)
};

struct DeclaredParameter {
  std::string name;
  std::optional<std::string> fallback;  // nothing if it must be given
  std::string help;
  bool is_side_file = false;
  ROWMILL_FIELDS(name, fallback, help, is_side_file)
};

struct Declarations {
  std::vector<DeclaredParameter> parameters;
  std::vector<Reading> inputs;
  uint32_t slots = 0;
  std::vector<Target> targets;
  std::vector<DeclaredLookup> lookups;
  uint32_t reducers = 0;  // 0 if any number will do
  uint32_t shape = 0;     // rowmill_shape flags
  bool has_fold = false;
  ROWMILL_FIELDS(parameters, inputs, slots, targets, lookups, reducers, shape, has_fold)

  // Throws if it is nonsense, or does not fit the inputs or outputs.
  void add(const rowmill_declaration& declaration, const JobSetup& setup);
  // Takes it only if it is of a parameter or a side file.
  bool add_parameter(const rowmill_declaration& declaration);
  // After the constructor's last. Throws if something that was given has no use.
  void complete(const JobSetup& setup);

  bool is_map_only() const { return (shape & ROWMILL_MAP_ONLY) != 0; }
  bool has_task_state() const { return (shape & ROWMILL_TASK_STATE) != 0; }
  bool maps_whole_files() const { return (shape & ROWMILL_WHOLE_FILES) != 0; }
  KeyShape key_shape() const {
    return {(shape & ROWMILL_PARTITIONED) != 0, (shape & ROWMILL_SECONDARY_ORDER) != 0};
  }
};

}  // namespace rowmill::engine
