#include "actors/daemon/job_history.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "actors/daemon/log.hpp"
#include "kernel/base/draft_folder.hpp"
#include "kernel/base/random.hpp"
#include "kernel/base/sealed_file.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;

constexpr FileSignature signature{"RMILLJOB", 1};
constexpr size_t shown_log_bytes = size_t{1} << 20;

std::vector<wire::Location> as_shown(std::vector<wire::Location> locations) {
  for (wire::Location& location : locations) {
    if (!location.stream.empty()) location.name = std::exchange(location.stream, {});
  }
  return locations;
}

}  // namespace

JobRecord JobRecord::of(const wire::RunJob& request) {
  return {.status = {.job = request.job,
                     .inputs = as_shown(request.inputs),
                     .outputs = request.outputs,
                     .started_at = Environment::system().now_milliseconds()},
          .commit = random_id()};
}

// A draft that is gone has been published, unless it was never made. It is moved aside in one step, since its
// supervisor may only be paused.
bool JobRecord::settle_folder() const {
  const fs::path draft = DraftFolder::path_for(folder, commit);
  const fs::path refuse = draft.string() + "-refused";
  std::error_code ignored;
  fs::rename(draft, refuse, ignored);
  return fs::remove_all(refuse, ignored) == 0 && status.state == wire::JobState::committing &&
         fs::exists(fs::path(folder) / "_SUCCESS", ignored);
}

Error JobHistory::unknown_job(uint64_t id) {
  return {ErrorCode::not_found, fmt::format("no job {}; `rowmill jobs` shows the jobs", id)};
}

Error JobHistory::no_running_job(uint64_t id) {
  return {ErrorCode::not_found, fmt::format("no running job {}; `rowmill jobs` shows the jobs", id)};
}

JobHistory::JobHistory(const fs::path& store, const std::function<bool(storage::CommitId)>& was_decided)
    : file_(store / "jobs"), log_folder_(store / "logs") {
  Environment& files = Environment::system();
  files.make_folder(log_folder_);
  try {
    if (!files.exists(file_)) return;
    const SharedBytes content = read_sealed_file(files, file_, signature);
    for (const JobRecord& job : from_packed<std::vector<JobRecord>>(content.bytes))
      jobs_[job.status.id] = job;
  } catch (const Error& error) {
    log_warning(error.within("the list of past jobs starts anew").what());
  }
  for (auto& [id, job] : jobs_) {
    if (job.status.ended()) continue;
    const bool succeeded = job.folder.empty() ? was_decided(job.commit) : job.settle_folder();
    job.status.state = succeeded ? wire::JobState::succeeded : wire::JobState::failed;
    if (succeeded)
      job.status.notes.emplace_back("the daemon went away as it ended, so its counters are not final");
    if (!succeeded) job.status.error = "the daemon went away while it ran; it wrote nothing";
    is_saved_ = false;
  }
  save();
}

JobRecord JobHistory::open(const wire::RunJob& request) {
  const std::lock_guard lock(mutex_);
  const uint64_t id = jobs_.empty() ? 1 : jobs_.rbegin()->first + 1;
  std::error_code ignored;
  std::erase_if(jobs_, [&](const auto& job) {
    const bool is_old = job.second.status.ended() && job.first + kept_jobs <= id;
    if (is_old) fs::remove(log_file(job.first), ignored);
    return is_old;
  });
  fs::remove(log_file(id), ignored);  // of a job that the daemon did not live to record
  JobRecord& job = jobs_[id] = JobRecord::of(request);
  job.status.id = id;
  is_saved_ = false;
  return job;
}

void JobHistory::set_folder(uint64_t id, const std::string& folder) {
  if (folder.empty()) return;
  const std::lock_guard lock(mutex_);
  jobs_[id].folder = folder;
  is_saved_ = false;
}

void JobHistory::update(const wire::JobStatus& status) {
  const std::lock_guard lock(mutex_);
  JobRecord& job = jobs_[status.id];
  job.status = status;
  const auto [first, last] = watchers_.equal_range(status.id);
  std::for_each(first, last, [&](const auto& watcher) { watcher.second.send(status); });
  if (status.ended()) watchers_.erase(first, last);
  if (status.ended() || (status.state == wire::JobState::committing && !job.folder.empty()))
    is_saved_ = false;
}

std::vector<wire::JobStatus> JobHistory::list(std::optional<uint64_t> id) const {
  const std::lock_guard lock(mutex_);
  if (id) return {at(*id).status};
  std::vector<wire::JobStatus> jobs;
  jobs.reserve(jobs_.size());
  for (const auto& [number, job] : jobs_) jobs.push_back(job.status);
  return jobs;
}

void JobHistory::watch(uint64_t id, const Reply& watcher) {
  const std::lock_guard lock(mutex_);
  const wire::JobStatus& status = at(id).status;
  watcher.send(status);
  if (!status.ended()) watchers_.emplace(id, watcher);
}

std::string JobHistory::read_log(uint64_t id) const {
  list(id);
  return log_text(id);
}

std::string JobHistory::log_text(uint64_t id) const {
  Environment& files = Environment::system();
  if (!files.exists(log_file(id))) return {};
  const SharedBytes log = files.map(log_file(id));
  if (log.bytes.size() <= shown_log_bytes) return std::string(log.bytes);
  const std::string_view end = log.bytes.substr(log.bytes.size() - shown_log_bytes);
  return fmt::format("(the start is in {})\n{}", log_file(id).string(), end.substr(end.find('\n') + 1));
}

void JobHistory::forget_watchers(const wire::Peer& peer) {
  const std::lock_guard lock(mutex_);
  std::erase_if(watchers_, [&](const auto& watcher) { return watcher.second.peer() == peer; });
}

bool JobHistory::is_running(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto job = jobs_.find(id);
  return job != jobs_.end() && !job->second.status.ended();
}

fs::path JobHistory::log_file(uint64_t id) const { return log_folder_ / fmt::format("{}.log", id); }

bool JobHistory::save() {
  const std::lock_guard writing(file_mutex_);
  std::vector<JobRecord> jobs;
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_saved_, true)) return !last_save_failed_;
    for (const auto& [id, job] : jobs_) jobs.push_back(job);
  }
  const std::optional<Error> failure = storage::attempt(
      [&] { write_sealed_file(Environment::system(), file_, signature, to_packed(jobs).view()); });
  if (failure) log_warning(failure->within("the list of past jobs was not saved").what());
  last_save_failed_ = failure.has_value();
  return !last_save_failed_;
}

const JobRecord& JobHistory::at(uint64_t id) const {
  const auto job = jobs_.find(id);
  if (job == jobs_.end()) throw unknown_job(id);
  return job->second;
}

}  // namespace rowmill::actors
