#include "actors/engine/job_share.hpp"

#include <fmt/format.h>

#include "actors/engine/segment_sink.hpp"
#include "actors/engine/text_sink.hpp"

namespace rowmill::engine {
namespace {

constexpr size_t unsorted_output_bytes = size_t{256} << 20;

}  // namespace

JobShare::JobShare(JobPlan plan, uint32_t worker)
    : plan_(std::move(plan)),
      worker_(worker),
      job_(loader::load_job(plan_.setup.plugin)),
      next_task_(worker) {
  for (JobInput& input : plan_.inputs) {
    formats_.push_back(input.format ? &loader::load_format(*input.format) : nullptr);
    snapshots_.push_back(
        input.format ? nullptr : storage::open_shipped(Environment::system(), std::move(input.snapshot)));
  }
}

std::optional<uint32_t> JobShare::take_task() {
  const uint64_t task = next_task_.fetch_add(plan_.workers);
  if (task >= plan_.tasks.size()) return std::nullopt;
  return static_cast<uint32_t>(task);
}

std::unique_ptr<FormatFile> JobShare::open_file(const Task& task) {
  return std::make_unique<FormatFile>(*formats_[task.input], task.path, plan_.setup.file_options,
                                      plan_.declarations, tally_);
}

storage::BatchScanner JobShare::open_table(uint32_t input) const {
  std::vector<ColumnSelector> columns;
  columns.reserve(plan_.declarations.columns.size());
  for (const DeclaredColumn& column : plan_.declarations.columns) columns.push_back(column.name);
  return {snapshots_[input], plan_.scan, std::move(columns)};
}

std::unique_ptr<Sink> JobShare::open_sink(uint32_t reducer) const {
  const std::string path = fmt::format("{}{:05}", plan_.output_stem, reducer);
  if (plan_.writes_text)
    return std::make_unique<TextSink>(Environment::system(), path, plan_.declarations.targets);
  return std::make_unique<SegmentSink>(Environment::system(), path, plan_.declarations.targets,
                                       unsorted_output_bytes);
}

std::string JobShare::locate(uint32_t task, const Batch& batch, uint32_t row) {
  const Task& source = plan_.tasks[task];
  const std::string_view key = value_at(batch.keys(), row);
  if (formats_[source.input] != nullptr) return open_file(source)->locate(key);
  return fmt::format("row {} of table {}", quote(key), quote(plan_.inputs[source.input].name));
}

std::optional<Batch> TaskReader::next() {
  while (task_ || open_next_task()) {
    if (std::optional<Batch> batch = file_ ? file_->next() : table_->next()) return batch;
    share_.finish_step();
    file_.reset();
    task_.reset();
  }
  return std::nullopt;
}

bool TaskReader::open_next_task() {
  task_ = share_.take_task();
  if (!task_) return false;
  const Task& task = share_.plan().tasks[*task_];
  if (share_.plan().inputs[task.input].format) {
    file_ = share_.open_file(task);
    file_->open(task.split);
  } else {
    if (!table_ || table_input_ != task.input) table_.emplace(share_.open_table(task.input));
    table_input_ = task.input;
    table_->seek(task.range);
  }
  return true;
}

}  // namespace rowmill::engine
