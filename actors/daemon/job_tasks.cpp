#include "actors/daemon/job_tasks.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace rowmill::actors {
namespace {

// Where each task costs an instance of the job, or a file.
constexpr size_t costly_tasks_per_lane = 4;

using Readers = std::function<const HostSet&(const engine::Split&)>;
using Task = std::span<engine::Split>;

std::vector<Task> group_splits(engine::JobPlan& plan, const Readers& readers) {
  const engine::Declarations& job = plan.declarations;
  const size_t costly_tasks = size_t{plan.workers} * plan.lanes * costly_tasks_per_lane;
  const size_t usual_splits =
      job.is_map_only() || job.has_task_state() ? (plan.splits.size() + costly_tasks - 1) / costly_tasks : 1;
  const auto takes = [&](const Task& task, const engine::Split& split) {
    const bool is_full = task.size() == usual_splits && (split.path.empty() || !job.maps_whole_files());
    const bool is_elsewhere = split.input != task.back().input || split.path != task.back().path;
    return !is_full && !(is_elsewhere && job.has_task_state()) && readers(split) == readers(task.back());
  };
  std::vector<Task> tasks;
  for (engine::Split& split : plan.splits) {
    if (tasks.empty() || !takes(tasks.back(), split)) tasks.emplace_back(&split, 0);
    tasks.back() = {tasks.back().data(), tasks.back().size() + 1};
    split.task = static_cast<uint32_t>(tasks.size() - 1);
  }
  return tasks;
}

uint64_t weight_of(const Task& task) {
  uint64_t weight = 0;
  for (const engine::Split& split : task) weight += split.bytes + 1;
  return weight;
}

}  // namespace

std::vector<HostSet> share_out_tasks(engine::JobPlan& plan, const Readers& readers) {
  const std::vector<Task> tasks = group_splits(plan, readers);
  struct Input {
    uint64_t weight = 0;
    std::vector<bool> is_read_by;
  };
  std::vector<Input> inputs(plan.inputs.size(), {0, std::vector<bool>(plan.hosts)});
  for (const Task& task : tasks) {
    inputs[task.front().input].weight += weight_of(task);
    for (const uint32_t host : readers(task.front())) inputs[task.front().input].is_read_by[host] = true;
  }

  HostSet all(plan.hosts);
  std::iota(all.begin(), all.end(), 0);
  std::vector<HostSet> stand_ins(plan.hosts, all);
  std::vector<uint32_t> tasks_given(plan.hosts);
  std::vector<uint64_t> loads(plan.hosts);
  uint64_t quota = 0;  // what a host should have once the present input is shared out
  const Input* input = nullptr;
  uint32_t host = 0;
  for (const Task& task : tasks) {
    if (const Input* own = &inputs[task.front().input]; std::exchange(input, own) != own)
      quota += own->weight / static_cast<uint64_t>(std::ranges::count(own->is_read_by, true));
    const HostSet& able = readers(task.front());
    if (!std::ranges::binary_search(able, host) || loads[host] + weight_of(task) / 2 > quota)
      host = std::ranges::min(able, {}, [&](uint32_t each) { return loads[each]; });
    loads[host] += weight_of(task);
    std::erase_if(stand_ins[host], [&](uint32_t other) { return !std::ranges::binary_search(able, other); });
    const uint32_t worker = host + tasks_given[host]++ % (plan.workers / plan.hosts) * plan.hosts;
    for (engine::Split& split : task) split.worker = worker;
  }
  return stand_ins;
}

}  // namespace rowmill::actors
