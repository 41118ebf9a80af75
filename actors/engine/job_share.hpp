#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/format_file.hpp"
#include "actors/engine/job_plan.hpp"
#include "storage/scan/batch_scanner.hpp"

namespace rowmill::engine {

// One worker's share of a job, which its actors hold in common. Any thread may call.
class JobShare {
 public:
  // Loads the plugins and opens the snapshots.
  JobShare(JobPlan plan, uint32_t worker);

  const JobPlan& plan() const { return plan_; }
  uint32_t worker() const { return worker_; }
  const rowmill_job& job() const { return job_; }
  Tally& tally() { return tally_; }

  // The next task of this worker that no lane has taken.
  std::optional<uint32_t> take_task();
  // Finished tasks and slices, for showing progress.
  void finish_step() { ++steps_; }
  uint64_t steps() const { return steps_; }

  std::unique_ptr<FormatFile> open_file(const Task& task);
  storage::BatchScanner open_table(uint32_t input) const;
  std::unique_ptr<Sink> open_sink(uint32_t reducer) const;

  // Where a row of one of a task's batches came from, in words.
  std::string locate(uint32_t task, const Batch& batch, uint32_t row);

 private:
  JobPlan plan_;
  uint32_t worker_;
  const rowmill_job& job_;
  std::vector<const rowmill_format*> formats_;                            // by input
  std::vector<std::shared_ptr<const storage::TableSnapshot>> snapshots_;  // by input
  Tally tally_;
  std::atomic<uint64_t> next_task_;
  std::atomic<uint64_t> steps_ = 0;
};

// Reads task after task for one lane, until the worker has none left.
class TaskReader {
 public:
  explicit TaskReader(JobShare& share) : share_(share) {}

  std::optional<Batch> next();
  // Of the last batch.
  uint32_t task() const { return *task_; }

 private:
  bool open_next_task();

  JobShare& share_;
  std::optional<uint32_t> task_;
  std::unique_ptr<FormatFile> file_;
  std::optional<storage::BatchScanner> table_;
  uint32_t table_input_ = 0;
};

}  // namespace rowmill::engine
