#include "actors/engine/task_reader.hpp"

#include <algorithm>

namespace rowmill::engine {

std::optional<Batch> TaskReader::next() {
  while (is_open_ || open_next_split()) {
    if (std::optional<Batch> batch = file_ ? file_->next() : rows_ ? rows_->next() : columns_->next())
      return batch;
    share_.finish_steps(1);
    file_.reset();
    rows_.reset();
    is_open_ = false;
  }
  return std::nullopt;
}

bool TaskReader::open_next_split() {
  const JobPlan& plan = share_.plan();
  const bool task_goes_on = split_ && *split_ + 1 < plan.splits.size() &&
                            plan.splits[*split_ + 1].task == plan.splits[*split_].task;
  split_ = task_goes_on ? *split_ + 1 : share_.take_task();
  if (!split_) return false;
  const Split& split = plan.splits[*split_];
  if (plan.inputs[split.input].format) {
    file_ = share_.open_file(split);
    file_->open(split.description);
  } else {
    open_range(split);
  }
  is_open_ = true;
  return true;
}

void TaskReader::open_range(const Split& split) {
  const Reading& reading = share_.plan().declarations.inputs[split.input];
  ScanSpec scan = share_.plan().inputs[split.input].scan;
  std::vector<ColumnSelector> names(reading.columns.size());
  std::ranges::transform(reading.columns, names.begin(), &DeclaredColumn::name);
  if (reading.cells_slot) {
    scan.range = scan.range.intersect(split.range);
    rows_.emplace(share_.snapshot(split.input), scan, std::move(names));
    return;
  }
  if (!columns_ || columns_input_ != split.input)
    columns_.emplace(share_.snapshot(split.input), scan, std::move(names));
  columns_input_ = split.input;
  columns_->seek(split.range);
}

}  // namespace rowmill::engine
