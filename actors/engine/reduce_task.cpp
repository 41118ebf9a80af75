#include "actors/engine/reduce_task.hpp"

#include "actors/engine/grouper.hpp"
#include "actors/engine/job_instance.hpp"
#include "actors/engine/run_merge.hpp"

namespace rowmill::engine {

void ReduceTask::add(Piece piece) {
  share_.count("REDUCE_SHUFFLE_BYTES", piece.records.bytes());
  share_.count("REDUCE_INPUT_RECORDS", piece.records.rows);
  if (piece.run) return runs_[*piece.run].push_back(std::move(piece.records));
  slices_[piece.slice].push_back(std::move(piece));
}

WrittenPart ReduceTask::run() {
  const JobPlan& plan = share_.plan();
  JobInstance job(share_.job(), plan.setup, share_.tally());
  OutputPart part(plan, job.declarations().targets, number_, share_.tally());
  job.begin_task(
      ROWMILL_REDUCING, number_,
      {.write = [&part](uint32_t output, OutputCells cells) { part.add(output, std::move(cells)); },
       .look_up = share_.open_lookups()});
  const GroupConsumer consumer{.shape = plan.declarations.key_shape(),
                               .reduce =
                                   [&](const rowmill_groups& groups) {
                                     job.reduce(groups);
                                     share_.count("REDUCE_INPUT_GROUPS", groups.count);
                                   },
                               .passed = [this](size_t records) { share_.finish_steps(records); }};

  for (Grouper grouper; !slices_.empty(); slices_.erase(slices_.begin()))
    grouper.group(slices_.begin()->second, consumer);
  std::vector<std::span<const Batch>> runs;
  runs.reserve(runs_.size());
  for (const auto& [number, batches] : runs_) runs.emplace_back(batches);
  if (!runs.empty()) merge_runs(runs, consumer, [this] { return share_.open_spill(); });
  runs_.clear();

  job.end_task();
  return part.finish();
}

}  // namespace rowmill::engine
