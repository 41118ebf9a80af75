#include "actors/daemon/job_board.hpp"

#include <fmt/format.h>

#include <rowmill/types.hpp>

#include <algorithm>

#include "actors/daemon/job_planning.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::actors {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Mark = JobRecords::Mark;

// Patience is counted in rounds, so that the time for which this node was paused does not count.
constexpr auto round_interval = 100ms;
// For a client whose node has gone to find another.
constexpr uint32_t rounds_to_return = 30s / round_interval;
// For a client that has hung up to show that it has only moved.
constexpr uint32_t rounds_to_move = 10s / round_interval;
constexpr auto owner_patience = 1s;

constexpr std::string_view client_gone = "the client that started it went away";

enum class Audience : uint8_t { none, present, gone };

// To a job's owner.
struct AskForJob {
  using Reply = wire::JobStatus;
  uint64_t id = 0;
  Audience audience = Audience::none;  // at the asker
  ROWMILL_MESSAGE("ask_for_job", id, audience)
};

struct AskForJobLog {
  using Reply = wire::JobLog;
  uint64_t id = 0;
  ROWMILL_MESSAGE("ask_for_job_log", id)
};

bool has_owner(const cluster::View& view, const JobEntry& entry) {
  return view.is_up(entry.owner, entry.incarnation) && !view.up.at(entry.owner).leaving;
}

bool has_last_word(const cluster::View& view, const JobEntry& entry) {
  return entry.job.status.ended() && (entry.is_closed || !has_owner(view, entry));
}

// One node tries, so that the others need not race it.
cluster::NodeId heir_of(const cluster::View& view, uint64_t job) {
  std::vector<cluster::NodeId> willing;
  std::vector<cluster::NodeId> draining;
  for (const auto& [node, presence] : view.up) {
    if (!presence.leaving) (view.takes_work(node) ? willing : draining).push_back(node);
  }
  const std::vector<cluster::NodeId>& heirs = willing.empty() ? draining : willing;
  return heirs.empty() ? 0 : heirs[job % heirs.size()];
}

Error shutting_down() { return {ErrorCode::unavailable, "the daemon is shutting down"}; }

}  // namespace

JobBoard::JobBoard(const Node& node)
    : node_(node),
      cluster_(*node.cluster),
      records_(cluster_),
      hosting_(node),
      attendant_(round_interval, [this] { attend(); }) {
  cluster_.peers().serve<AskForJob>([this](const AskForJob& question, const cluster::Answer& answer) {
    const std::lock_guard lock(mutex_);
    const auto job = own_.find(question.id);
    if (job == own_.end()) throw JobHistory::unknown_job(question.id);
    if (question.audience != Audience::none)
      job->second.patience = question.audience == Audience::present ? rounds_to_return : rounds_to_move;
    answer.send(job->second.status);
  });
  cluster_.peers().serve_blocking<AskForJobLog>(
      [this](const AskForJobLog& question, cluster::NodeId /*asker*/) {
        return wire::JobLog{node_.history.log_text(question.id)};
      });
  cluster_.mirror().listen([this](const cluster::ViewPtr& /*view*/, auto /*changed*/) { attendant_.wake(); });
}

void JobBoard::open(Supervisors supervisors) {
  const std::lock_guard lock(mutex_);
  supervisors_ = std::move(supervisors);
  attendant_.start();
}

void JobBoard::leave() {
  is_leaving_ = true;
  const std::lock_guard lock(mutex_);
  supervisors_.reset();
  for (const auto& [number, watcher] : std::exchange(watchers_, {})) watcher.reply.fail(shutting_down());
}

size_t JobBoard::running() const { return JobRecords::count_running(*cluster_.mirror().view()); }

bool JobBoard::serve(const wire::Frame& frame, const Reply& reply) {
  const auto answer = [&](auto work) {
    cluster_.pool().post([reply, work] { reply.guard([&] { reply.send(work()); }); });
  };
  // The watcher is listed at once, so that its client's departure cannot be missed.
  const auto enlist = [&](std::function<void(uint64_t)> work) {
    const std::lock_guard lock(mutex_);
    watchers_.emplace(++last_watcher_, Watcher{reply});
    cluster_.pool().post([this, watcher = last_watcher_, work = std::move(work)] {
      const std::optional<Error> failure = storage::attempt([&] { work(watcher); });
      if (!failure) return;
      const std::lock_guard failing(mutex_);
      if (const auto refused = watchers_.extract(watcher)) refused.mapped().reply.fail(*failure);
    });
  };
  if (frame.is<wire::RunJob>()) {
    enlist([this, request = frame.as<wire::RunJob>(), reply](uint64_t watcher) {
      run(request, reply, watcher);
    });
  } else if (frame.is<wire::WatchJob>()) {
    enlist([this, id = frame.as<wire::WatchJob>().id](uint64_t watcher) {
      watch(watcher, JobEntry::at(*latest_view(), id));
    });
  } else if (frame.is<wire::KillJob>()) {
    answer([this, id = frame.as<wire::KillJob>().id] {
      if (!records_.set_mark(id, Mark::killed)) throw JobHistory::no_running_job(id);
      return wire::Done{};
    });
  } else if (frame.is<wire::DetachJob>()) {
    answer([this, id = frame.as<wire::DetachJob>().id] {
      records_.set_mark(id, Mark::detached);
      return wire::Done{};
    });
  } else if (frame.is<wire::ListJobs>()) {
    answer([this, id = frame.as<wire::ListJobs>().id] {
      const cluster::ViewPtr view = latest_view();
      return wire::JobList{statuses(id ? std::vector{JobEntry::at(*view, *id)} : JobRecords::all(*view))};
    });
  } else if (frame.is<wire::ReadJobLog>()) {
    answer([this, id = frame.as<wire::ReadJobLog>().id] { return read_log(id); });
  } else {
    return false;
  }
  return true;
}

// A job is on record only once its files are on a second node, so it can always be taken over. A refusal
// takes the token too: the client may upload again under another, and a node that it has left, which has the
// first upload, must then not run the job as well.
void JobBoard::run(wire::RunJob request, const Reply& reply, uint64_t watcher) {
  if (request.token == 0) request.token = random_id();
  if (const auto known = JobRecords::with_token(*cluster_.mirror().refresh(), request.token))
    return watch(watcher, *known);

  const auto files = std::make_shared<JobFiles>(node_);
  JobEntry entry{.job = JobRecord::of(request), .token = request.token};
  const std::optional<Error> refusal = storage::attempt([&] {
    files->admit(request, reply);
    entry.job.folder = files->output_folder();
    entry.files = files->share(begin_plan(node_, request, *files));
  });
  if (refusal) {
    if (refusal->code() == ErrorCode::unavailable) throw Error(*refusal);
    entry.job.status.state = wire::JobState::failed;
    entry.job.status.error = files->with_stream_names(refusal->what());
    entry.is_closed = true;
  }

  std::unique_lock lock(mutex_);
  const auto arriving = arriving_.insert(request.token);
  lock.unlock();
  bool is_new = false;
  const std::optional<Error> failure = storage::attempt([&] { is_new = records_.add(entry, request); });
  const bool may_land = failure && failure->code() == ErrorCode::uncertain;
  const bool starts = is_new && !entry.job.status.ended();
  if (!starts && !may_land) storage::attempt([&] { files->end(false); });
  if (is_new) Environment::system().remove(node_.history.log_file(entry.id()));
  lock.lock();
  arriving_.erase(arriving);
  // The token makes it safe for the client to ask again.
  if (failure) throw Error(may_land ? ErrorCode::unavailable : failure->code(), failure->what());
  if (!starts) {
    lock.unlock();
    return watch(watcher, entry);
  }
  launch({std::move(request), entry, files});
  if (const auto starter = watchers_.find(watcher); starter != watchers_.end()) {
    starter->second = {reply, entry.id(), true};
    reply.send(entry.job.status);
  } else if (own_.contains(entry.id())) {
    own_[entry.id()].patience = reply.caller().is_remote ? rounds_to_move : 0;
  }
  lock.unlock();
  remove_old_logs(*cluster_.mirror().view());
}

void JobBoard::watch(uint64_t watcher, const JobEntry& entry) {
  const wire::JobStatus status = statuses({entry}).front();
  const std::lock_guard lock(mutex_);
  const auto listed = watchers_.find(watcher);
  if (listed == watchers_.end()) return;
  listed->second.job = entry.id();
  if (!status.ended()) listed->second.reply.send(status);
  attendant_.wake();
}

// The record's status stands in if the owner does not answer.
std::vector<wire::JobStatus> JobBoard::statuses(const std::vector<JobEntry>& entries) {
  std::vector<wire::JobStatus> statuses;
  std::map<size_t, std::future<cluster::Outcome<wire::JobStatus>>> answers;
  for (const JobEntry& entry : entries) {
    if (!entry.job.status.ended())
      answers[statuses.size()] = cluster_.peers().send(entry.owner, AskForJob{entry.id()});
    statuses.push_back(entry.job.status);
  }
  const Clock::time_point deadline = Clock::now() + owner_patience;
  for (auto& [index, answer] : answers) {
    if (answer.wait_until(deadline) != std::future_status::ready) continue;
    if (auto outcome = answer.get(); !outcome.failure) statuses[index] = std::move(outcome.reply);
  }
  return statuses;
}

wire::JobLog JobBoard::read_log(uint64_t id) {
  const cluster::ViewPtr view = latest_view();
  const cluster::NodeId owner = JobEntry::at(*view, id).owner;
  auto outcome = cluster_.peers().send(owner, AskForJobLog{id}).get();
  if (!outcome.failure) return std::move(outcome.reply);
  throw Error(ErrorCode::failed, fmt::format("the log of job {} is on {}: {}", id, view->name_of(owner),
                                             outcome.failure->what()));
}

cluster::ViewPtr JobBoard::latest_view() const {
  if (!cluster_.trouble()) storage::attempt([&] { cluster_.mirror().refresh(); });
  return cluster_.mirror().view();
}

void JobBoard::forget_client(const wire::Peer& peer) {
  const cluster::ViewPtr view = cluster_.mirror().view();
  const std::lock_guard lock(mutex_);
  std::erase_if(watchers_, [&](const auto& listed) {
    const auto& [reply, id, is_starter] = listed.second;
    if (reply.peer() != peer) return false;
    if (const auto own = own_.find(id); own != own_.end()) {
      own->second.patience = rounds_to_move;
      const bool cannot_move = is_starter && !reply.caller().is_remote;
      if (cannot_move && !JobRecords::has_mark(*view, id, Mark::detached)) stop(id, std::string(client_gone));
    } else if (const std::optional<JobEntry> entry = JobEntry::find(*view, id)) {
      cluster_.peers().call(entry->owner, AskForJob{id, Audience::gone}, [](const auto& /*outcome*/) {});
    }
    return true;
  });
}

void JobBoard::report(const wire::JobStatus& status) {
  const std::lock_guard lock(mutex_);
  own_.at(status.id).status = status;
  tell_watchers(status);
}

std::optional<wire::JobState> JobBoard::conclude(JobEntry entry) {
  entry.is_closed = true;
  for (bool must_try = entry.job.status.state == wire::JobState::succeeded; must_try || !is_leaving_;
       must_try = false) {
    std::optional<JobEntry> stored = JobEntry::find(*cluster_.mirror().view(), entry.id());
    if (!stored || !records_.is_mine(*stored)) break;
    // A commit that seemed to fail may have been decided all the same.
    if (stored->job.status.ended() && stored->job.status.state != entry.job.status.state)
      entry.job = std::move(stored->job);
    if (!storage::attempt([&] { records_.save(entry); })) return entry.job.status.state;
    std::this_thread::sleep_for(round_interval);
  }
  return std::nullopt;
}

// The record may have had no room for all of the status.
void JobBoard::release(const wire::JobStatus& status) {
  const std::optional<JobEntry> stored = JobEntry::find(*cluster_.mirror().view(), status.id);
  const std::lock_guard lock(mutex_);
  if (stored && records_.is_mine(*stored) && stored->job.status.state == status.state) tell_watchers(status);
  own_.erase(status.id);
  attendant_.wake();
}

void JobBoard::attend() {
  std::unique_lock lock(mutex_);
  if (is_leaving_) return;
  const bool is_new_round = Clock::now() >= next_round_;
  if (is_new_round) next_round_ = Clock::now() + round_interval;
  const cluster::ViewPtr view = cluster_.mirror().view();
  look_after_own(*view, is_new_round);
  follow_others(*view, is_new_round);
  lock.unlock();
  claim_orphans(*view);
}

void JobBoard::claim_orphans(const cluster::View& view) {
  for (const JobEntry& entry : JobRecords::running(view)) {
    if (has_owner(view, entry) || heir_of(view, entry.id()) != cluster_.self()) continue;
    std::unique_lock lock(mutex_);
    if (own_.contains(entry.id())) continue;
    lock.unlock();
    records_.claim(view, entry);
  }
}

void JobBoard::remove_old_logs(const cluster::View& view) const {
  Environment& files = Environment::system();
  const std::filesystem::path folder = node_.history.log_file(0).parent_path();
  const std::vector<JobEntry> jobs = JobRecords::all(view);
  for (const std::filesystem::path name : files.list(folder)) {
    const std::optional<uint64_t> id = parse_number<uint64_t>(name.stem().string());
    if (id && !jobs.empty() && *id < jobs.front().id()) files.remove(folder / name);
  }
}

void JobBoard::launch(JobStart start) {
  if (!supervisors_) return;
  own_[start.entry.id()] = {start.entry.job.status, rounds_to_return};
  supervisors_->start(std::move(start));
}

void JobBoard::stop(uint64_t id, std::string reason) {
  if (supervisors_ && !std::exchange(own_.at(id).is_stopping, true))
    supervisors_->stop(id, std::move(reason));
}

void JobBoard::look_after_own(const cluster::View& view, bool is_new_round) {
  for (const JobEntry& entry : JobRecords::running(view)) {
    if (records_.is_mine(entry) && !own_.contains(entry.id()) && !arriving_.contains(entry.token))
      launch({JobRecords::request(view, entry.id()), entry});
  }
  for (auto& [id, job] : own_) {
    if (is_watched(id)) job.patience = rounds_to_return;
    if (is_new_round && job.patience > 0) --job.patience;
    const std::optional<JobEntry> entry = JobEntry::find(view, id);
    if (!entry || !records_.is_mine(*entry)) {
      stop(id, "another node has taken it over");
    } else if (JobRecords::has_mark(view, id, Mark::killed)) {
      stop(id, "it was killed");
    } else if (job.patience == 0 && !JobRecords::has_mark(view, id, Mark::detached)) {
      stop(id, std::string(client_gone));
    }
  }
}

void JobBoard::follow_others(const cluster::View& view, bool is_new_round) {
  std::set<uint64_t> followed;
  for (const auto& [number, watcher] : watchers_) {
    if (watcher.job != 0 && !own_.contains(watcher.job)) followed.insert(watcher.job);
  }
  for (const uint64_t id : followed) {
    const std::optional<JobEntry> entry = JobEntry::find(view, id);
    if (!entry) {
      tell_watchers({.id = id,
                     .state = wire::JobState::failed,
                     .error = "its record is gone, and with it its outcome"});
    } else if (has_last_word(view, *entry)) {
      tell_watchers(entry->job.status);
    } else if (is_new_round && asked_for_.insert(id).second) {
      cluster_.peers().call(entry->owner, AskForJob{id, Audience::present},
                            [this, id](const cluster::Outcome<wire::JobStatus>& outcome) {
                              const std::lock_guard lock(mutex_);
                              asked_for_.erase(id);
                              if (!outcome.failure) tell_watchers(outcome.reply);
                            });
    }
  }
}

void JobBoard::tell_watchers(const wire::JobStatus& status) {
  std::erase_if(watchers_, [&](const auto& listed) {
    if (listed.second.job != status.id) return false;
    listed.second.reply.send(status);
    return status.ended();
  });
}

bool JobBoard::is_watched(uint64_t id) const {
  return std::ranges::any_of(watchers_, [&](const auto& listed) { return listed.second.job == id; });
}

}  // namespace rowmill::actors
