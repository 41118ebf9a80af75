#include "actors/daemon/job_history.hpp"

#include <algorithm>

#include "actors/daemon/log.hpp"
#include "kernel/base/sealed_file.hpp"

namespace rowmill::actors {
namespace {

constexpr FileSignature signature{"RMILLJOB", 1};
constexpr size_t kept_jobs = 100;

}  // namespace

JobHistory::JobHistory(Environment& environment, std::filesystem::path file)
    : environment_(environment), file_(std::move(file)) {
  try {
    if (!environment_.exists(file_)) return;
    const SharedBytes content = read_sealed_file(environment_, file_, signature);
    for (const wire::JobStatus& job : from_packed<std::vector<wire::JobStatus>>(content.bytes))
      jobs_[job.id] = job;
  } catch (const Error& error) {
    log_warning(error.within("the list of past jobs starts anew").what());
  }
}

wire::JobStatus JobHistory::open(const wire::RunJob& request) {
  const std::lock_guard lock(mutex_);
  const uint64_t id = jobs_.empty() ? 1 : jobs_.rbegin()->first + 1;
  std::erase_if(jobs_, [&](const auto& job) { return job.second.ended() && job.first + kept_jobs <= id; });
  return jobs_[id] = {.id = id,
                      .job = request.job,
                      .inputs = request.inputs,
                      .output = request.output,
                      .started_at = environment_.now_milliseconds()};
}

void JobHistory::update(const wire::JobStatus& status) {
  const std::lock_guard lock(mutex_);
  jobs_[status.id] = status;
}

std::vector<wire::JobStatus> JobHistory::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<wire::JobStatus> jobs;
  jobs.reserve(jobs_.size());
  for (const auto& [id, job] : jobs_) jobs.push_back(job);
  return jobs;
}

void JobHistory::save() {
  const std::lock_guard lock(file_mutex_);
  std::vector<wire::JobStatus> jobs = list();
  std::erase_if(jobs, [](const wire::JobStatus& job) { return !job.ended(); });
  try {
    write_sealed_file(environment_, file_, signature, to_packed(jobs).view());
  } catch (const Error& error) {
    log_warning(error.within("the list of past jobs was not saved").what());
  }
}

}  // namespace rowmill::actors
