#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/daemon/job_output.hpp"
#include "actors/daemon/job_planning.hpp"

namespace rowmill::actors {

// Takes one job from its request to its commit, by the exchange in job_messages.hpp, and has the work of a
// lost or straggling worker done again. Its calls may wait for the disk and for other nodes. After a throw,
// destroying it clears up; in a cluster, `unavailable` and `uncertain` mean that a new run may do better.
class JobRun {
 public:
  // Checks the request, starts the workers and asks the first to plan. It keeps the job's status up to date,
  // and adds a host that fails it to `shunned`. The references must outlive it.
  JobRun(const Node& node, const wire::RunJob& request, JobEntry& entry, JobFiles& files,
         std::set<storage::NodeId>& shunned, const JobHost::Inbox& inbox);
  ~JobRun();

  // What `inbox` got. After the last worker's last frame, the output is committed and the status is
  // `succeeded`.
  void receive(uint64_t serial, const wire::Frame& frame);
  // Call it every second. A worker that has long been silent counts as lost.
  void tick();

 private:
  // One attempt at a worker's share.
  struct Attempt {
    uint32_t host = 0;
    uint64_t serial = 0;
    uint32_t silent_ticks = 0;
    uint32_t mapping_ticks = 0;
    WorkerProgress progress;
    std::optional<Mapped> mapped;
    std::optional<JobOutput::Parts> parts;

    bool has_mapped() const { return mapped || parts; }
  };
  struct Share {
    Attempt attempt;
    std::optional<Attempt> backup;  // until one of the two has mapped
    bool has_splits = false;
    uint32_t losses = 0;
    uint32_t backups = 0;
  };
  // A connection between two hosts' workers that ended while both seemed well.
  struct Breach {
    uint32_t host = 0;
    uint32_t ticks = 0;
  };

  void hear(uint32_t worker, const wire::Frame& frame);
  void hear_backup(uint32_t worker, const wire::Frame& frame);
  Attempt launch(uint32_t worker, uint32_t host);
  void give_work(uint32_t worker, const Attempt& attempt);
  void end(const Attempt& attempt);
  void drop_backup(Share& share);
  void recover(uint32_t worker, const WorkerCrashed& crash);
  void lose_host(uint32_t host, const std::string& why);
  void back_up_stragglers();
  std::optional<uint32_t> host_for_backup(uint32_t worker) const;
  void start(JobPlanned planned);
  void begin_mapping();
  void shuffle();
  void commit();
  void show();
  void enter(wire::JobState state, uint64_t total);

  const Node& node_;
  const wire::RunJob& request_;
  wire::JobStatus& status_;
  JobFiles& files_;
  std::set<storage::NodeId>& shunned_;
  JobHosts hosts_;
  engine::JobPlan plan_;
  const engine::JobPlan first_plan_ = plan_;  // has the leases on the plugins' copies
  std::unique_ptr<JobOutput> output_;
  std::vector<std::unique_ptr<JobHost>> sites_;
  std::vector<HostSet> stand_ins_;  // by host
  std::vector<Share> shares_;       // by worker
  ShuffleNetwork network_;
  std::optional<Breach> breach_;
  uint64_t last_serial_ = 0;
  engine::Tally::Totals own_totals_;  // from planning and supervision
};

}  // namespace rowmill::actors
