#include "actors/daemon/job_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "actors/daemon/job_planning.hpp"

namespace rowmill::actors {
namespace {

constexpr uint32_t max_attempts = 4;
// On top of the job's timeout, so that a worker has the time to report a hang itself.
constexpr uint32_t silence_grace_seconds = 5;
constexpr std::string_view retries_counter = "WORKER_RETRIES";

}  // namespace

JobRun::JobRun(const Node& node, const wire::RunJob& request, JobRecord& job, JobFiles& files, Listen listen)
    : node_(node),
      request_(request),
      status_(job.status),
      files_(files),
      listen_(std::move(listen)),
      plan_(begin_plan(node, request, files)),
      output_(JobOutput::open(node, request, job)),
      workers_(plan_.workers),
      losses_(plan_.workers) {
  plan_.output_stems = output_->stems();
  plan_.log_file = node.history.log_file(status_.id);
  for (uint32_t worker = 0; worker < workers_.size(); ++worker) take_process(worker);
}

JobRun::~JobRun() {
  for (const Attempt& worker : workers_) {
    if (worker.process) worker.process->kill();
  }
}

void JobRun::receive(uint64_t process, const wire::Frame& frame) {
  const auto worker = std::ranges::find(workers_, process, &Attempt::serial);
  if (worker == workers_.end()) return;
  worker->silent_ticks = 0;
  if (frame.is<WorkerProgress>()) {
    if (!worker->parts) worker->progress = frame.as<WorkerProgress>();
  } else if (frame.is<JobPlanned>()) {
    start(frame.as<JobPlanned>());
  } else if (frame.is<Mapped>()) {
    worker->survey = frame.as<Mapped>().survey;
    if (std::ranges::all_of(workers_, [](const Attempt& each) { return each.survey.has_value(); })) shuffle();
  } else if (frame.is<Finished>()) {
    auto finished = frame.as<Finished>();
    worker->parts = std::move(finished.parts);
    worker->progress.totals = std::move(finished.totals);
    if (std::ranges::all_of(workers_, [](const Attempt& each) { return each.parts.has_value(); })) commit();
  } else if (frame.is<WorkerCrashed>()) {
    recover(process, frame.as<WorkerCrashed>());
  } else {
    const auto failure = frame.as<wire::Failure>();
    throw Error(failure.code, failure.message);
  }
  show();
}

void JobRun::tick() {
  if (plan_.timeout_seconds == 0) return;
  const uint64_t patience = uint64_t{plan_.timeout_seconds} + silence_grace_seconds;
  for (Attempt& worker : workers_) {
    const bool has_work = status_.state != wire::JobState::planning || &worker == workers_.data();
    if (has_work && ++worker.silent_ticks > patience)
      recover(worker.serial, {.how = fmt::format("no sign of life for {} s", patience)});
  }
}

// The last attempt's process has gone before the next can write files of the same names.
void JobRun::take_process(uint32_t worker) {
  workers_[worker] = {.serial = ++last_serial_};
  workers_[worker].process = node_.workers.take(listen_(last_serial_));
  give_work(worker);
}

void JobRun::give_work(uint32_t worker) {
  WorkerProcess& process = *workers_[worker].process;
  if (status_.state != wire::JobState::planning) {
    process.send(wire::encode(0, StartJob{plan_, worker, process.socket()}));
  } else if (worker == 0) {
    process.send(wire::encode(0, PlanJob{plan_}));
  }
}

// Counters and results go with their attempt, so nothing counts twice. Once the shuffle has begun, the lost
// worker has taken a part of every other's map output with it, and all start again.
void JobRun::recover(uint64_t process, const WorkerCrashed& crash) {
  const auto lost = std::ranges::find(workers_, process, &Attempt::serial);
  if (lost == workers_.end() || (lost->parts && plan_.declarations.is_map_only())) return;
  const auto worker = static_cast<uint32_t>(lost - workers_.begin());
  const std::string event =
      fmt::format("{}{}a worker ended with {}", crash.place, crash.place.empty() ? "" : ": ", crash.how);
  if (++losses_[worker] == max_attempts) {
    const bool may_lack_memory = crash.how.starts_with("signal 9 ");
    throw Error(
        ErrorCode::failed,
        fmt::format("{} on the last of {} attempts{}", event, max_attempts,
                    may_lack_memory ? "; if the system ran out of memory, give a smaller --memory" : ""));
  }
  ++own_totals_.counters[std::string(retries_counter)];
  own_totals_.note(event + ", and its work was done again");
  if (status_.state == wire::JobState::reducing) {
    for (Attempt& each : workers_) each = {};
    enter(wire::JobState::mapping, plan_.splits.size());
    for (uint32_t each = 0; each < workers_.size(); ++each) take_process(each);
  } else {
    take_process(worker);
  }
  show();
}

void JobRun::start(JobPlanned planned) {
  plan_ = std::move(planned.plan);
  own_totals_.add(planned.totals);
  output_->accept(plan_.declarations.targets);
  snapshots_ = complete_plan(node_, request_, files_, plan_);
  enter(wire::JobState::mapping, plan_.splits.size());
  for (uint32_t worker = 0; worker < workers_.size(); ++worker) give_work(worker);
}

void JobRun::shuffle() {
  engine::Survey survey;
  Shuffle order;
  for (const Attempt& worker : workers_) {
    survey.add(*worker.survey);
    order.sockets.push_back(worker.process->socket());
  }
  enter(wire::JobState::reducing, survey.records);
  order.slicing = engine::choose_slicing(std::move(survey), plan_.declarations.key_shape(),
                                         plan_.setup.reducers, plan_.budget().slice_weight);
  for (const Attempt& worker : workers_) worker.process->send(wire::encode(0, order));
}

void JobRun::commit() {
  enter(wire::JobState::committing, 0);
  show();
  node_.history.update(status_);
  JobOutput::Parts parts;
  for (Attempt& worker : workers_) parts.merge(*worker.parts);
  if (own_totals_.counters.contains(std::string(retries_counter))) output_->keep_only(parts);
  for (const std::string& note : output_->commit(parts)) own_totals_.note(note);
  enter(wire::JobState::succeeded, 0);
}

void JobRun::show() {
  engine::Tally::Totals sum = own_totals_;
  uint64_t steps = 0;
  for (const Attempt& worker : workers_) {
    sum.add(worker.progress.totals);
    steps += worker.progress.steps;
  }
  if (status_.state == wire::JobState::reducing) steps -= std::min<uint64_t>(steps, plan_.splits.size());
  status_.done = std::min(steps, status_.total);
  status_.counters = std::move(sum.counters);
  status_.notes = std::move(sum.notes);
  for (std::string& note : status_.notes) note = files_.with_stream_names(std::move(note));
}

void JobRun::enter(wire::JobState state, uint64_t total) {
  status_.state = state;
  status_.done = 0;
  status_.total = total;
}

}  // namespace rowmill::actors
