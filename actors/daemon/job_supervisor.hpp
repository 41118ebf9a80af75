#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "actors/daemon/job_board.hpp"
#include "actors/daemon/job_run.hpp"

namespace rowmill::actors {

// Sees one job through to its end on this node, and keeps its record and its watchers informed. In a cluster
// it starts a new run, with a new commit, when one is lost with a node. One thread calls, and no call throws.
class JobSupervisor {
 public:
  // A run is known by its commit.
  using MakeInbox = std::function<JobHost::Inbox(storage::CommitId run)>;

  JobSupervisor(const Node& node, JobStart start, MakeInbox make_inbox);

  // Call none of these once the job has ended.
  // At once, and then every second.
  void tick();
  void receive(storage::CommitId run, uint64_t serial, const wire::Frame& frame);
  void kill(std::string reason);

  const JobRecord& job() const { return entry_.job; }

 private:
  using Clock = std::chrono::steady_clock;

  void step(const std::function<void()>& work);
  void begin_run();
  void take_over();
  bool may_start_again(const Error& cause);
  void fail(wire::JobState state, std::string error);
  void report();
  void end();
  void mention_log();

  const Node& node_;
  wire::RunJob request_;
  JobEntry entry_;
  std::optional<Reply> asker_;
  MakeInbox make_inbox_;
  Clock::time_point started_ = Clock::now();
  bool has_files_;
  bool is_commit_spent_;
  uint32_t false_starts_ = 0;  // runs in a row that failed before they mapped
  Clock::time_point first_false_start_;
  std::set<storage::NodeId> shunned_;
  std::shared_ptr<JobFiles> files_;
  std::optional<JobRun> run_;
};

}  // namespace rowmill::actors
