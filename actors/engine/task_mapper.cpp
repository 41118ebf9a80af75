#include "actors/engine/task_mapper.hpp"

namespace rowmill::engine {

void TaskMapper::map(const Batch& input, uint32_t split) {
  const JobPlan& plan = share_.plan();
  const uint32_t task = plan.splits[split].task;
  if (task_ != task) end_task();
  split_ = split;
  if (!task_) begin_task(task);
  const Split& source = plan.splits[split];
  job_->map(input, {source.input, to_abi(source.path)},
            [&](uint32_t row) { return share_.locate(split, input, row); });
  share_.count("MAP_INPUT_RECORDS", input.selected());
}

std::map<uint32_t, WrittenPart> TaskMapper::finish() {
  end_task();
  job_.reset();
  return std::move(written_);
}

void TaskMapper::begin_task(uint32_t task) {
  const JobPlan& plan = share_.plan();
  if (!job_ || plan.declarations.has_task_state()) job_.emplace(share_.job(), plan.setup, share_.tally());
  if (plan.declarations.is_map_only())
    part_.emplace(plan, job_->declarations().targets, task, share_.tally());
  task_ = task;
  job_->begin_task(
      ROWMILL_MAPPING, task,
      {.emit = [this](Batch output) { emit_(std::move(output), split_); },
       .write = [this](uint32_t output, OutputCells cells) { part_.value().add(output, std::move(cells)); },
       .look_up = share_.open_lookups()});
}

void TaskMapper::end_task() {
  if (!task_) return;
  job_->end_task();
  if (part_) written_[*task_] = part_->finish();
  part_.reset();
  task_.reset();
}

}  // namespace rowmill::engine
