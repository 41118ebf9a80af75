#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/daemon/reply.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

// A job, and enough to tell after a crash what became of it.
struct JobRecord {
  wire::JobStatus status;
  storage::CommitId commit = 0;  // also names the draft of an output folder
  std::string folder;            // that it writes, if any
  ROWMILL_FIELDS(status, commit, folder)

  // Of a job that starts now. It has no id yet.
  static JobRecord of(const wire::RunJob& request);
  // For a job whose supervisor has gone: whether its folder was published. If not, it never will be.
  bool settle_folder() const;
};

// The running jobs and the last hundred that ended, with their logs. Any thread may call. The file is a
// convenience: trouble with it is logged and stops nothing.
class JobHistory {
 public:
  static constexpr size_t kept_jobs = 100;
  static Error unknown_job(uint64_t id);
  static Error no_running_job(uint64_t id);

  // Ends the jobs that were running when the daemon last went away, and removes what they left.
  JobHistory(const std::filesystem::path& store, const std::function<bool(storage::CommitId)>& was_decided);

  // Gives the job its id and its start.
  JobRecord open(const wire::RunJob& request);
  void set_folder(uint64_t id, const std::string& folder);
  // Tells the job's watchers too.
  void update(const wire::JobStatus& status);

  // These three throw if `id` is not known.
  std::vector<wire::JobStatus> list(std::optional<uint64_t> id = std::nullopt) const;
  // Sends the job's status now and at each change, until it ends.
  void watch(uint64_t id, const Reply& watcher);
  std::string read_log(uint64_t id) const;

  void forget_watchers(const wire::Peer& peer);
  bool is_running(uint64_t id) const;
  std::filesystem::path log_file(uint64_t id) const;
  // The end of that file, if there is one.
  std::string log_text(uint64_t id) const;
  // Writes the file, if a job has begun or ended since it was last written. Returns whether it is up to date.
  bool save();

 private:
  const JobRecord& at(uint64_t id) const;

  std::filesystem::path file_;
  std::filesystem::path log_folder_;
  std::mutex file_mutex_;
  mutable std::mutex mutex_;
  std::map<uint64_t, JobRecord> jobs_;
  std::multimap<uint64_t, Reply> watchers_;
  bool is_saved_ = true;
  bool last_save_failed_ = false;  // under file_mutex_
};

}  // namespace rowmill::actors
