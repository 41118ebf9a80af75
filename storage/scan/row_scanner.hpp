#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "storage/cell.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// Reads a snapshot row by row. A range of one row costs a point read. For one thread at a time.
class RowScanner {
 public:
  // Throws if a filter is malformed.
  RowScanner(std::shared_ptr<const TableSnapshot> snapshot, const ScanSpec& scan);
  RowScanner(RowScanner&&) noexcept;
  ~RowScanner();

  // Moves to the next row that has a selected cell. Throws `damaged`, naming the file.
  bool next();

  // Valid until the next move. The cells are puts, by column and then newest first.
  std::string_view row() const;
  std::span<const Cell> cells() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Leaves the newest versions of each of a row's columns. It is a scan's last step, after its filters.
void limit_versions(std::vector<Cell>& cells, uint32_t versions);

}  // namespace rowmill::storage
