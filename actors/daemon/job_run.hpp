#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "actors/daemon/job_output.hpp"
#include "actors/daemon/node.hpp"
#include "actors/job_messages.hpp"

namespace rowmill::actors {

// Takes one job from its request to its commit, by the exchange in job_messages.hpp. Its calls may wait for
// the disk. A throw means that the job has failed; destroying it then clears up.
class JobRun {
 public:
  // Makes the listener for worker number `worker`.
  using Listen = std::function<WorkerProcess::Listener(uint32_t worker)>;

  // Checks the request, starts the workers and asks the first to plan. It keeps `status` up to date.
  JobRun(const Node& node, const wire::RunJob& request, wire::JobStatus& status, const Listen& listen);
  ~JobRun();

  // After the last worker's last frame, the output is committed and the status is `succeeded`.
  void receive(uint32_t worker, const wire::Frame& frame);

 private:
  void start(JobPlanned planned);
  void add_table_tasks(engine::JobPlan& plan, uint32_t input);
  void shuffle();
  void commit();
  void show(uint32_t worker, uint64_t steps, engine::Tally::Totals totals);
  void enter(wire::JobState state, uint64_t total);

  const Node& node_;
  wire::JobStatus& status_;
  std::unique_ptr<JobOutput> output_;
  std::vector<std::shared_ptr<const storage::TableSnapshot>> snapshots_;  // keep the input's files
  std::vector<std::unique_ptr<WorkerProcess>> workers_;

  uint32_t reducers_ = 0;
  size_t answers_ = 0;  // from workers, in this state
  std::vector<engine::Sample> samples_;
  std::map<uint32_t, std::vector<std::string>> files_;
  engine::Tally::Totals planning_totals_;
  std::vector<WorkerProgress> progress_;
  uint64_t earlier_steps_ = 0;
};

}  // namespace rowmill::actors
