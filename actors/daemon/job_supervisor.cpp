#include "actors/daemon/job_supervisor.hpp"

#include <fmt/format.h>

#include "actors/daemon/log.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::actors {
namespace {

using wire::JobState;

constexpr int64_t max_restarts = 10;
// For regions to get new primaries, or for etcd to come back.
constexpr std::chrono::seconds starting_patience{60};
// Later ones wait for the next tick.
constexpr uint32_t prompt_false_starts = 3;

}  // namespace

JobSupervisor::JobSupervisor(const Node& node, JobStart start, MakeInbox make_inbox)
    : node_(node),
      request_(std::move(start.request)),
      entry_(std::move(start.entry)),
      asker_(std::move(start.asker)),
      make_inbox_(std::move(make_inbox)),
      has_files_(start.files || asker_),
      is_commit_spent_(!has_files_),
      files_(start.files ? std::move(start.files) : std::make_shared<JobFiles>(node)) {
  const int64_t age = Environment::system().now_milliseconds() - entry_.job.status.started_at;
  if (!has_files_) started_ -= std::chrono::milliseconds(std::max<int64_t>(age, 0));
}

void JobSupervisor::tick() {
  step([this] { run_ ? run_->tick() : begin_run(); });
}

void JobSupervisor::receive(storage::CommitId run, uint64_t serial, const wire::Frame& frame) {
  if (run_ && run == entry_.job.commit) step([&] { run_->receive(serial, frame); });
}

// A folder that the last supervisor has published makes it too late.
void JobSupervisor::kill(std::string reason) {
  if (!has_files_) storage::attempt([this] { take_over(); });
  entry_.job.status.ended() ? end() : fail(JobState::killed, std::move(reason));
}

void JobSupervisor::step(const std::function<void()>& work) {
  for (auto failure = storage::attempt(work); failure; failure = storage::attempt([this] { begin_run(); })) {
    if (!may_start_again(*failure)) return fail(JobState::failed, failure->what());
    if (false_starts_ > prompt_false_starts) break;
  }
  entry_.job.status.ended() ? end() : report();
}

// Once the record names a new commit, no earlier one can be decided.
void JobSupervisor::begin_run() {
  JobRecord& job = entry_.job;
  if (const std::optional<Reply> asker = std::exchange(asker_, std::nullopt)) {
    files_->admit(request_, *asker);
    job.folder = files_->output_folder();
    node_.history.set_folder(job.status.id, job.folder);
  }
  if (!has_files_) take_over();
  if (job.status.ended()) return;
  if (entry_.restarts() > max_restarts) {
    throw Error(ErrorCode::failed,
                fmt::format("it had to start again more than {} times; `rowmill status` shows the nodes",
                            max_restarts));
  }
  if (std::exchange(is_commit_spent_, true)) {
    // The node that was lost may be the one that had the second copy.
    entry_.files = files_->share(begin_plan(node_, request_, *files_));
    job.commit = random_id();
    job.status.state = JobState::planning;
    job.status.done = job.status.total = 0;
    job.status.counters = entry_.setbacks.counters;
    job.status.notes = entry_.setbacks.notes;
    node_.board->records().save(entry_);
  }
  run_.emplace(node_, request_, entry_, *files_, shunned_, make_inbox_(job.commit));
}

void JobSupervisor::take_over() {
  JobRecord& job = entry_.job;
  files_->adopt(request_, entry_.files);
  if (!job.folder.empty() && job.folder == files_->output_folder() && job.settle_folder()) {
    job.status.state = JobState::succeeded;
  } else {
    job.folder = files_->output_folder();
  }
  has_files_ = true;
}

bool JobSupervisor::may_start_again(const Error& cause) {
  if (node_.board == nullptr ||
      (cause.code() != ErrorCode::unavailable && cause.code() != ErrorCode::uncertain))
    return false;
  wire::JobStatus& status = entry_.job.status;
  const bool had_begun = run_ && status.state != JobState::planning;
  run_.reset();
  if (had_begun) {
    log_info(fmt::format("job {} starts again: {}", status.id, cause.what()));
    entry_.count_restart(cause.what());
    status.state = JobState::planning;
    false_starts_ = 0;
    return true;
  }
  if (false_starts_++ == 0) first_false_start_ = Clock::now();
  return Clock::now() - first_false_start_ < starting_patience;
}

// By the time that the client hears of a failure, the job has left no trace.
void JobSupervisor::fail(JobState state, std::string error) {
  run_.reset();
  entry_.job.status.state = state;
  entry_.job.status.error = files_->with_stream_names(std::move(error));
  end();
}

void JobSupervisor::report() {
  wire::JobStatus& status = entry_.job.status;
  status.elapsed_milliseconds = (Clock::now() - started_) / std::chrono::milliseconds(1);
  if (node_.board == nullptr) return node_.history.update(status);
  if (!status.ended()) node_.board->report(status);
}

// The second copy of the files stays for as long as another node may have to take the job over.
void JobSupervisor::end() {
  const wire::JobStatus& status = entry_.job.status;
  const bool succeeded = status.state == JobState::succeeded;
  const auto end_files = [&] {
    if (const auto failure = storage::attempt([&] { files_->end(succeeded); })) log_warning(failure->what());
  };
  if (succeeded || node_.board == nullptr) end_files();
  if (node_.board == nullptr) files_.reset();
  mention_log();
  report();
  std::optional<JobState> outcome = status.state;
  if (node_.board != nullptr) {
    outcome = node_.board->conclude(entry_);
    if (outcome && !succeeded) end_files();
    node_.board->release(status);
  }
  run_.reset();
  log_info(fmt::format("job {} ({}) ended after {} ms: {}", status.id, escape(status.job),
                       status.elapsed_milliseconds,
                       !outcome                         ? "it is left to another node"
                       : outcome == JobState::succeeded ? "succeeded"
                                                        : status.error));
}

void JobSupervisor::mention_log() {
  wire::JobStatus& status = entry_.job.status;
  const std::filesystem::path log = node_.history.log_file(status.id);
  std::error_code missing;
  if (std::filesystem::file_size(log, missing) == 0) {
    std::filesystem::remove(log, missing);
  } else if (!missing) {
    status.notes.push_back(fmt::format("`rowmill job {} --log` shows what the job logged", status.id));
  }
}

}  // namespace rowmill::actors
