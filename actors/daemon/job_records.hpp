#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/cluster/view.hpp"
#include "actors/daemon/job_files.hpp"
#include "actors/daemon/job_history.hpp"
#include "actors/engine/tally.hpp"

namespace rowmill::cluster {
class Cluster;
}

namespace rowmill::actors {

// A job as a cluster records it. On one machine only `job` is used.
struct JobEntry {
  JobRecord job;
  cluster::NodeId owner = 0;  // which supervises it
  uint64_t incarnation = 0;
  uint64_t token = 0;
  FileTicket files;
  engine::Tally::Totals setbacks;  // why, and how often, it had to start again
  bool is_closed = false;          // the owner has had its last word, which comes after the commit
  ROWMILL_FIELDS(job, owner, incarnation, token, files, setbacks, is_closed)

  static std::optional<JobEntry> find(const cluster::View& view, uint64_t id);
  // Throws not_found.
  static JobEntry at(const cluster::View& view, uint64_t id);

  uint64_t id() const { return job.status.id; }
  void count_restart(const std::string& cause);
  int64_t restarts() const;
};

// The cluster's jobs in the coordinator. Only a job's owner changes its record, and each change is a
// compare-and-swap, so an owner that has been replaced can change nothing. Any thread may call.
class JobRecords {
 public:
  // What any node may say of a job that has not ended.
  enum class Mark { detached, killed };

  explicit JobRecords(cluster::Cluster& cluster) : cluster_(cluster) {}

  // Oldest first.
  static std::vector<JobEntry> all(const cluster::View& view);
  static std::vector<JobEntry> running(const cluster::View& view);
  static size_t count_running(const cluster::View& view);
  static std::optional<JobEntry> with_token(const cluster::View& view, uint64_t token);
  // Of a job that is running.
  static wire::RunJob request(const cluster::View& view, uint64_t id);
  static bool has_mark(const cluster::View& view, uint64_t id, Mark mark);

  bool is_mine(const JobEntry& entry) const;

  // Gives the job its id, with this node as its owner, and forgets old jobs. Returns false if its token is
  // taken, and `entry` is then the job that has it.
  bool add(JobEntry& entry, const wire::RunJob& request);
  // Makes this node the owner, unless the record has changed since `view`.
  void claim(const cluster::View& view, JobEntry entry);
  // Throws `conflict` if the job is no longer this node's, or has ended in another way.
  void save(const JobEntry& entry);
  // Makes the job's success a part of the commit's decision. It throws as save() does.
  void join_decision(JobEntry entry, catalog::Commit& commit) const;
  // Returns false if the job is not running.
  bool set_mark(uint64_t id, Mark mark);

 private:
  void describe_change(const JobEntry& entry, Coordinator::Entries& expected,
                       Coordinator::Entries& changes) const;

  cluster::Cluster& cluster_;
};

}  // namespace rowmill::actors
