#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "actors/engine/job_instance.hpp"
#include "actors/engine/job_share.hpp"
#include "actors/engine/output_part.hpp"

namespace rowmill::engine {

// Runs the job's map over one lane's batches, beginning and ending each task as its batches do.
class TaskMapper {
 public:
  // Takes keys and values, with the split that they came from.
  using Emit = std::function<void(Batch, uint32_t split)>;

  TaskMapper(JobShare& share, Emit emit) : share_(share), emit_(std::move(emit)) {}

  void map(const Batch& input, uint32_t split);
  // Ends the last task. Returns what each wrote, if the job has no reducers.
  std::map<uint32_t, WrittenPart> finish();

 private:
  void begin_task(uint32_t task);
  void end_task();

  JobShare& share_;
  Emit emit_;
  std::optional<JobInstance> job_;
  std::optional<uint32_t> task_;
  uint32_t split_ = 0;
  std::optional<OutputPart> part_;
  std::map<uint32_t, WrittenPart> written_;
};

}  // namespace rowmill::engine
