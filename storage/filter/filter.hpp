#pragma once

#include <rowmill/column.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"
#include "storage/cell.hpp"

namespace rowmill::storage {

// A scan's filters, in HBase's filter language. It may hold the state of one scan, so each scan compiles
// its own and shows it each row once, in scan order, through either select() or apply().
class Filter {
 public:
  enum class Verdict { keep, drop, stop };

  // A row must pass each expression in turn. Throws `invalid`, pointing at the position of the fault.
  // `reversed` says that the scan shows its rows last first.
  explicit Filter(std::span<const std::string> expressions, bool reversed = false);
  Filter(Filter&&) noexcept;
  Filter& operator=(Filter&&) noexcept;
  ~Filter();

  bool empty() const;
  // No row outside it can pass.
  KeyRange bounds() const;
  // Whether a row's key alone decides, and its cells stay as they are.
  bool decides_by_key() const;
  // Whether a verdict depends on earlier rows, so that the scan cannot be cut into pieces.
  bool depends_on_earlier_rows() const;

  // Only if decides_by_key(): appends to `rows` the rows from `begin` up to `end` that pass.
  void select(const ColumnView& keys, uint32_t begin, uint32_t end, std::vector<uint32_t>& rows);

  // `cells` are the row's selected versions, by column and then newest first; it removes or changes them.
  // A changed value is valid until the next call. `stop` drops this row and all later ones.
  Verdict apply(std::string_view row, std::vector<Cell>& cells);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill::storage
