#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "actors/cluster/routine.hpp"
#include "actors/daemon/job_hosting.hpp"
#include "actors/daemon/job_records.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::actors {

// What a job's supervisor begins with.
struct JobStart {
  wire::RunJob request;
  JobEntry entry;
  // One of these two, unless the job is taken over from another node.
  std::shared_ptr<JobFiles> files;
  std::optional<Reply> asker;  // whose files have yet to be admitted
};

// The jobs of a cluster, as one node serves them: it answers clients about any job, passes on the progress of
// those that run elsewhere, and takes over a job whose supervisor has gone. Any thread may call.
class JobBoard {
 public:
  // Neither may block.
  struct Supervisors {
    std::function<void(JobStart)> start;
    std::function<void(uint64_t id, std::string reason)> stop;
  };

  // Call before the cluster starts, and destroy it after the cluster has stopped.
  explicit JobBoard(const Node& node);

  void open(Supervisors supervisors);
  // From now on it starts no job, and one that stops here is left for another node to take over.
  void leave();

  // Takes a client's request if it is about jobs. It never waits.
  bool serve(const wire::Frame& frame, const Reply& reply);
  void forget_client(const wire::Peer& peer);
  // In the whole cluster. It never waits.
  size_t running() const;

  // The rest is for a supervisor on this node.
  JobRecords& records() { return records_; }
  JobHosting& hosting() { return hosting_; }
  // Of a job that has not ended.
  void report(const wire::JobStatus& status);
  // Records the job's end, for which it may have to wait until etcd is back. Returns the state that stands,
  // or nothing if the job goes on elsewhere.
  std::optional<wire::JobState> conclude(JobEntry entry);
  // Tells the job's watchers, once the supervisor has cleared up.
  void release(const wire::JobStatus& status);

 private:
  struct Watcher {
    Reply reply;
    uint64_t job = 0;  // 0 until it is known
    bool is_starter = false;
  };
  // A job that this node supervises.
  struct Own {
    wire::JobStatus status;
    uint32_t patience = 0;  // rounds, for which it goes on without a client unless it is detached
    bool is_stopping = false;
  };

  void run(wire::RunJob request, const Reply& reply, uint64_t watcher);
  void watch(uint64_t watcher, const JobEntry& entry);
  std::vector<wire::JobStatus> statuses(const std::vector<JobEntry>& entries);
  wire::JobLog read_log(uint64_t id);
  cluster::ViewPtr latest_view() const;

  void attend();
  void claim_orphans(const cluster::View& view);
  void remove_old_logs(const cluster::View& view) const;
  // These need the mutex.
  void launch(JobStart start);
  void stop(uint64_t id, std::string reason);
  void look_after_own(const cluster::View& view, bool is_new_round);
  void follow_others(const cluster::View& view, bool is_new_round);
  void tell_watchers(const wire::JobStatus& status);
  bool is_watched(uint64_t id) const;

  const Node& node_;
  cluster::Cluster& cluster_;
  JobRecords records_;
  JobHosting hosting_;

  std::mutex mutex_;
  std::atomic<bool> is_leaving_ = false;
  std::optional<Supervisors> supervisors_;
  std::map<uint64_t, Watcher> watchers_;
  uint64_t last_watcher_ = 0;
  std::map<uint64_t, Own> own_;
  std::multiset<uint64_t> arriving_;  // the tokens of the jobs that are being recorded
  std::set<uint64_t> asked_for_;      // jobs whose owner has yet to answer
  std::chrono::steady_clock::time_point next_round_;
  cluster::Routine attendant_;
};

}  // namespace rowmill::actors
