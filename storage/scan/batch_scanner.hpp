#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernel/base/batch.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// Reads a snapshot by column, for jobs and counts. It yields the rows that a RowScanner with the same spec
// would, in order, and pays only for the columns that are asked for. For one thread at a time.
class BatchScanner {
 public:
  // Each of `columns` has a qualifier. Throws if a filter is malformed.
  BatchScanner(std::shared_ptr<const TableSnapshot> snapshot, const ScanSpec& scan,
               std::vector<ColumnSelector> columns);
  BatchScanner(BatchScanner&&) noexcept;
  ~BatchScanner();

  // Starts over on the part of `range` that the spec covers, keeping the compiled filters.
  void seek(const KeyRange& range);

  // A batch with keys, at least one selected row and, for each of `columns`, the newest value that the
  // scan selects, if any. It stays valid by itself and may go to another thread. Any column,
  // and the keys, may have codes, and a value may then be stored more than once or be in no row.
  std::optional<Batch> next();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill::storage
