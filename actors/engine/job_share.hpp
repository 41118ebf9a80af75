#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/format_file.hpp"
#include "actors/engine/job_plan.hpp"
#include "actors/engine/spill_file.hpp"
#include "actors/engine/table_rows.hpp"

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
  void count(std::string_view counter, size_t amount) { tally_.count(counter, static_cast<int64_t>(amount)); }

  // The first split of this worker's next task that no lane has taken.
  std::optional<uint32_t> take_task();
  // Splits that have been read, and then records that have been reduced, for showing progress.
  void finish_steps(size_t count) { steps_ += count; }
  uint64_t steps() const { return steps_; }

  std::unique_ptr<FormatFile> open_file(const Split& split);
  const SnapshotPtr& snapshot(uint32_t input) const { return snapshots_[input]; }
  // For one instance of the job.
  std::function<void(rowmill_lookup&)> open_lookups() const;
  SpillFile open_spill() { return {plan_.spill_folder, tally_}; }

  // Where a row of one of a split's batches came from, in words.
  std::string locate(uint32_t split, const Batch& batch, uint32_t row);

 private:
  JobPlan plan_;
  uint32_t worker_;
  const rowmill_job& job_;
  std::vector<const rowmill_format*> formats_;  // by input
  std::vector<SnapshotPtr> snapshots_;          // by input
  std::vector<SnapshotPtr> lookups_;
  Tally tally_;
  std::vector<uint32_t> tasks_;  // the first split of each
  std::atomic<size_t> next_task_ = 0;
  std::atomic<uint64_t> steps_ = 0;
};

}  // namespace rowmill::engine
