// The rows of a batch whose one column is dictionary-coded, by value. An absent row has the code after the
// last.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/column.hpp>

#include <cstdint>
#include <vector>

namespace rowmill::detail {

// Calls `visit` with each selected row and its code.
template <class Visitor>
void for_each_code(const rowmill_batch& batch, Visitor&& visit) {
  const ColumnView column = batch.columns[0];
  const uint32_t* selection = batch.selection;
  const uint32_t count = selection != nullptr ? batch.selected : batch.rows;
  if (selection == nullptr && column.present == nullptr) {
#pragma GCC unroll 4
    for (uint32_t row = 0; row < count; ++row) visit(row, load<uint16_t>(column.codes, row));
    return;
  }
  for (uint32_t index = 0; index < count; ++index) {
    const uint32_t row = selection != nullptr ? selection[index] : index;
    visit(row, is_present(column, row) ? load<uint16_t>(column.codes, row) : column.values);
  }
}

inline std::vector<uint32_t> count_codes(const rowmill_batch& batch) {
  // Neighbouring rows count apart, so that a common value's increments do not wait for each other.
  constexpr size_t ways = 4;
  const size_t codes = size_t{batch.columns[0].values} + 1;
  std::vector<uint32_t> counts(ways * codes);
  for_each_code(
      batch, [tallies = counts.data()](uint32_t row, size_t code) { ++tallies[code * ways + row % ways]; });
  for (size_t code = 0; code < codes; ++code) {
    const uint32_t* tallies = &counts[code * ways];
    counts[code] = tallies[0] + tallies[1] + tallies[2] + tallies[3];
  }
  counts.resize(codes);
  return counts;
}

}  // namespace rowmill::detail
