#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/daemon/job_files.hpp"
#include "actors/daemon/job_output.hpp"
#include "actors/daemon/node.hpp"
#include "actors/job_messages.hpp"

namespace rowmill::actors {

// Takes one job from its request to its commit, by the exchange in job_messages.hpp, and has the work of a
// lost worker done again. Its calls may wait for the disk. A throw means that the job has failed; destroying
// it then clears up.
class JobRun {
 public:
  // Makes the listener for a process, which is known by a serial number.
  using Listen = std::function<WorkerProcess::Listener(uint64_t process)>;

  // Checks the request, starts the workers and asks the first to plan. It keeps the job's status up to date.
  // The references must outlive it.
  JobRun(const Node& node, const wire::RunJob& request, JobRecord& job, JobFiles& files, Listen listen);
  ~JobRun();

  // After the last worker's last frame, the output is committed and the status is `succeeded`.
  void receive(uint64_t process, const wire::Frame& frame);
  // `how` is from describe_exit.
  void lose(uint64_t process, const std::string& how) { recover(process, {.how = how}); }
  // Call it every second. A worker that has long been silent counts as lost.
  void tick();

 private:
  // One attempt at a worker's share.
  struct Attempt {
    std::unique_ptr<WorkerProcess> process;
    uint64_t serial = 0;
    uint32_t silent_ticks = 0;
    WorkerProgress progress;
    std::optional<engine::Survey> survey;
    std::optional<JobOutput::Parts> parts;
  };

  void take_process(uint32_t worker);
  void give_work(uint32_t worker);
  void recover(uint64_t process, const WorkerCrashed& crash);
  void start(JobPlanned planned);
  void shuffle();
  void commit();
  void show();
  void enter(wire::JobState state, uint64_t total);

  const Node& node_;
  const wire::RunJob& request_;
  wire::JobStatus& status_;
  JobFiles& files_;
  Listen listen_;
  engine::JobPlan plan_;
  const engine::JobPlan first_plan_ = plan_;  // has the leases on the plugins' copies
  std::unique_ptr<JobOutput> output_;
  std::vector<std::shared_ptr<const storage::TableSnapshot>> snapshots_;  // keep the input's files
  std::vector<Attempt> workers_;
  std::vector<uint32_t> losses_;  // by worker
  uint64_t last_serial_ = 0;
  engine::Tally::Totals own_totals_;  // from planning and supervision
};

}  // namespace rowmill::actors
