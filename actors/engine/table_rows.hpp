// Whole rows of a table for a job, with their cells packed as in <rowmill/cells.hpp>.
#pragma once

#include <rowmill/abi.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernel/base/batch.hpp"
#include "storage/scan/row_scanner.hpp"

namespace rowmill::engine {

using SnapshotPtr = std::shared_ptr<const storage::TableSnapshot>;

// As storage::BatchScanner, with one more column: the row's cells.
class CellScanner {
 public:
  CellScanner(SnapshotPtr snapshot, const ScanSpec& scan, std::vector<ColumnSelector> columns);

  std::optional<Batch> next();

 private:
  storage::RowScanner rows_;
  bool ended_ = false;
  std::vector<ColumnSelector> columns_;
  std::vector<ColumnBuilder> builders_;  // for the columns, the cells and the keys
  Buffer packed_;
};

// Answers one instance's lookups.
class RowFinder {
 public:
  void find(const SnapshotPtr& snapshot, uint32_t versions, rowmill_lookup& lookup);

 private:
  std::string row_;
  Buffer packed_;
};

}  // namespace rowmill::engine
