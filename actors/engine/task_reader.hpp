#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "actors/engine/job_share.hpp"
#include "storage/scan/batch_scanner.hpp"

namespace rowmill::engine {

// Reads task after task for one lane, until the worker has none left.
class TaskReader {
 public:
  explicit TaskReader(JobShare& share) : share_(share) {}

  std::optional<Batch> next();
  // Of the last batch.
  uint32_t split() const { return *split_; }

 private:
  bool open_next_split();
  void open_range(const Split& split);

  JobShare& share_;
  std::optional<uint32_t> split_;
  bool is_open_ = false;
  std::unique_ptr<FormatFile> file_;
  std::optional<CellScanner> rows_;
  std::optional<storage::BatchScanner> columns_;  // serves all the splits of one input
  uint32_t columns_input_ = 0;
};

}  // namespace rowmill::engine
