#include "actors/daemon/job_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "actors/daemon/job_board.hpp"
#include "actors/daemon/job_site.hpp"

namespace rowmill::actors {
namespace {

using wire::JobState;

constexpr uint32_t max_attempts = 4;
// On top of the job's timeout, so that a worker has the time to report a hang itself.
constexpr uint32_t silence_grace_seconds = 5;
// With several hosts: a reducer can have no backup, so one that is silent is not waited for long.
constexpr uint32_t reducer_silence_seconds = 10;
// A worker straggles if it is silent for this long, or maps for this long beyond twice the usual time.
constexpr uint32_t straggling_seconds = 3;
constexpr uint32_t max_backups = 2;
// A worker's crash ends its connections too, and may be reported later than that.
constexpr uint32_t breach_seconds = 2;

constexpr std::string_view retries_counter = "WORKER_RETRIES";
constexpr std::string_view backups_counter = "BACKUP_WORKERS";

}  // namespace

JobRun::JobRun(const Node& node, const wire::RunJob& request, JobEntry& entry, JobFiles& files,
               std::set<storage::NodeId>& shunned, const JobHost::Inbox& inbox)
    : node_(node),
      request_(request),
      status_(entry.job.status),
      files_(files),
      shunned_(shunned),
      hosts_{.nodes = choose_hosts(node, shunned), .file_holders = entry.files.holders},
      plan_(begin_plan(node, request, files, hosts_.nodes)),
      output_(JobOutput::open(node, request, entry)),
      shares_(plan_.workers),
      own_totals_(entry.setbacks) {
  plan_.log_file = node.history.log_file(status_.id);
  for (const storage::NodeId host : hosts_.nodes) {
    sites_.push_back(sites_.empty() ? std::make_unique<JobSite>(node, files, inbox)
                                    : node.board->hosting().reach(host, entry, inbox));
    hosts_.sites.push_back(sites_.back().get());
  }
  for (uint32_t worker = 0; worker < shares_.size(); ++worker)
    shares_[worker].attempt = launch(worker, worker % plan_.hosts);
}

JobRun::~JobRun() {
  for (const auto& site : sites_) site->close();
}

void JobRun::receive(uint64_t serial, const wire::Frame& frame) {
  if (frame.is<WorkersLogged>()) {
    const std::string_view text = frame.as<WorkersLogged>().text;
    std::ignore = ::write(Descriptor::open(plan_.log_file, O_WRONLY | O_CREAT | O_APPEND).get(), text.data(),
                          text.size());
    return;
  }
  if (frame.is<HostLost>()) {
    const auto [node, why] = frame.as<HostLost>();
    return lose_host(static_cast<uint32_t>(std::ranges::find(hosts_.nodes, node) - hosts_.nodes.begin()),
                     why);
  }
  for (uint32_t worker = 0; worker < shares_.size(); ++worker) {
    const Share& share = shares_[worker];
    if (share.attempt.serial == serial) return hear(worker, frame);
    if (share.backup && share.backup->serial == serial) return hear_backup(worker, frame);
  }
}

void JobRun::hear(uint32_t worker, const wire::Frame& frame) {
  Share& share = shares_[worker];
  Attempt& attempt = share.attempt;
  attempt.silent_ticks = 0;
  if (frame.is<WorkerProgress>()) {
    if (!attempt.parts) attempt.progress = frame.as<WorkerProgress>();
  } else if (frame.is<JobPlanned>()) {
    start(frame.as<JobPlanned>());
  } else if (frame.is<Mapped>()) {
    drop_backup(share);
    attempt.mapped = frame.as<Mapped>();
    if (std::ranges::all_of(shares_, [](const Share& each) { return each.attempt.has_mapped(); })) shuffle();
  } else if (frame.is<Finished>()) {
    drop_backup(share);
    auto finished = frame.as<Finished>();
    attempt.parts = std::move(finished.parts);
    attempt.progress.totals = std::move(finished.totals);
    if (std::ranges::all_of(shares_, [](const Share& each) { return each.attempt.parts.has_value(); }))
      commit();
  } else if (frame.is<WorkerCrashed>()) {
    recover(worker, frame.as<WorkerCrashed>());
  } else if (frame.is<LinkBroken>()) {
    const uint32_t other = shares_.at(frame.as<LinkBroken>().worker).attempt.host;
    // The supervising node cannot be left out. A report that names the other end beats one that does not.
    const uint32_t suspect = other != 0 ? other : attempt.host;
    if (suspect != 0 && (!breach_ || other != attempt.host))
      breach_ = {suspect, breach_ ? breach_->ticks : 0};
  } else {
    const auto failure = frame.as<wire::Failure>();
    throw Error(failure.code, failure.message);
  }
  show();
}

// A backup counts for nothing unless it is the first to have mapped. Whatever fails it is the other's to
// report.
void JobRun::hear_backup(uint32_t worker, const wire::Frame& frame) {
  Share& share = shares_[worker];
  if (frame.is<WorkerProgress>()) {
    share.backup->silent_ticks = 0;
    share.backup->progress = frame.as<WorkerProgress>();
  } else if (frame.is<Mapped>() || frame.is<Finished>()) {
    own_totals_.note(fmt::format("a worker on {} fell behind, and its backup overtook it",
                                 node_.cluster->mirror().view()->name_of(hosts_.nodes[share.attempt.host])));
    std::swap(share.attempt, *share.backup);
    hear(worker, frame);
  } else {
    drop_backup(share);
  }
}

void JobRun::tick() {
  for (uint32_t host = 0; host < sites_.size(); ++host) {
    if (!shunned_.contains(hosts_.nodes[host])) sites_[host]->tick();
  }
  if (breach_ && ++breach_->ticks > breach_seconds)
    lose_host(breach_->host, "a connection between its workers and another node's failed");

  uint64_t patience =
      plan_.timeout_seconds == 0 ? UINT64_MAX : uint64_t{plan_.timeout_seconds} + silence_grace_seconds;
  if (plan_.hosts > 1 && status_.state == JobState::reducing)
    patience = std::min<uint64_t>(patience, reducer_silence_seconds);
  for (uint32_t worker = 0; worker < shares_.size(); ++worker) {
    Share& share = shares_[worker];
    if (share.backup && ++share.backup->silent_ticks > patience) drop_backup(share);
    const bool has_work = status_.state != JobState::planning || worker == 0;
    if (has_work && ++share.attempt.silent_ticks > patience)
      recover(worker, {.how = fmt::format("no sign of life for {} s", patience)});
  }
  if (plan_.hosts > 1 && status_.state == JobState::mapping) back_up_stragglers();
}

JobRun::Attempt JobRun::launch(uint32_t worker, uint32_t host) {
  Attempt attempt{.host = host, .serial = ++last_serial_};
  sites_[host]->start(attempt.serial);
  give_work(worker, attempt);
  return attempt;
}

void JobRun::give_work(uint32_t worker, const Attempt& attempt) {
  JobHost& site = *sites_[attempt.host];
  if (status_.state != JobState::planning) {
    StartJob job{.plan = plan_, .worker = worker, .host = attempt.host, .network = network_};
    for (const std::string& stem : output_->stems())
      job.plan.output_stems.push_back(fmt::format("{}{}-", stem, attempt.serial));
    site.assign(attempt.serial, std::move(job));
  } else if (worker == 0) {
    site.tell(attempt.serial, wire::encode(0, PlanJob{plan_}));
  }
}

void JobRun::end(const Attempt& attempt) { sites_[attempt.host]->end(attempt.serial); }

void JobRun::drop_backup(Share& share) {
  if (const std::optional<Attempt> backup = std::exchange(share.backup, std::nullopt)) end(*backup);
}

// Counters and results go with their attempt, so nothing counts twice. Once the shuffle has begun, the lost
// worker has taken a part of every other's map output with it, and all start again.
void JobRun::recover(uint32_t worker, const WorkerCrashed& crash) {
  Share& lost = shares_[worker];
  if (lost.attempt.parts && plan_.declarations.is_map_only()) return;
  const std::string event =
      fmt::format("{}{}a worker ended with {}", crash.place, crash.place.empty() ? "" : ": ", crash.how);
  if (++lost.losses == max_attempts) {
    const bool may_lack_memory = crash.how.starts_with("signal 9 ");
    throw Error(
        ErrorCode::failed,
        fmt::format("{} on the last of {} attempts{}", event, max_attempts,
                    may_lack_memory ? "; if the system ran out of memory, give a smaller --memory" : ""));
  }
  ++own_totals_.counters[std::string(retries_counter)];
  own_totals_.note(event + ", and its work was done again");
  if (status_.state == JobState::reducing) {
    for (const Share& share : shares_) end(share.attempt);
    begin_mapping();
    for (uint32_t each = 0; each < shares_.size(); ++each)
      shares_[each].attempt = launch(each, shares_[each].attempt.host);
  } else {
    end(lost.attempt);
    lost.attempt = launch(worker, lost.attempt.host);
  }
  show();
}

// Its snapshots have gone with it, so the run can go on only if backups have taken over all of its work.
void JobRun::lose_host(uint32_t host, const std::string& why) {
  shunned_.insert(hosts_.nodes[host]);
  for (Share& share : shares_) {
    if (share.backup && share.backup->host == host) share.backup.reset();
    if (share.attempt.host != host) continue;
    const std::string name = node_.cluster->mirror().view()->name_of(hosts_.nodes[host]);
    throw Error(ErrorCode::unavailable, fmt::format("the workers on {} were lost ({})", name, why));
  }
}

// The usual time is that by which half of the other workers that have splits had mapped them.
void JobRun::back_up_stragglers() {
  std::vector<uint32_t> times;
  size_t busy = 0;
  for (Share& share : shares_) {
    if (!share.attempt.has_mapped()) ++share.attempt.mapping_ticks;
    if (share.has_splits && share.attempt.has_mapped()) times.push_back(share.attempt.mapping_ticks);
    busy += share.has_splits ? 1 : 0;
  }
  std::ranges::sort(times);
  const size_t half = std::max<size_t>(busy / 2, 1);
  const uint64_t limit =
      times.size() < half ? UINT64_MAX : uint64_t{2} * times[half - 1] + straggling_seconds;
  for (uint32_t worker = 0; worker < shares_.size(); ++worker) {
    Share& share = shares_[worker];
    if (share.attempt.has_mapped() || share.backup || share.backups == max_backups) continue;
    if (share.attempt.mapping_ticks <= limit && share.attempt.silent_ticks <= straggling_seconds) continue;
    const std::optional<uint32_t> host = host_for_backup(worker);
    if (!host) continue;
    ++share.backups;
    ++own_totals_.counters[std::string(backups_counter)];
    share.backup = launch(worker, *host);
  }
}

// Another host whose own workers have mapped and that has no backup yet; if possible, one that has the input.
std::optional<uint32_t> JobRun::host_for_backup(uint32_t worker) const {
  std::vector<bool> is_taken(plan_.hosts);
  for (const Share& share : shares_) {
    if (!share.attempt.has_mapped()) is_taken[share.attempt.host] = true;
    if (share.backup) is_taken[share.backup->host] = true;
  }
  std::optional<uint32_t> chosen;
  for (uint32_t host = 0; host < plan_.hosts; ++host) {
    if (is_taken[host] || shunned_.contains(hosts_.nodes[host])) continue;
    if (std::ranges::binary_search(stand_ins_[worker % plan_.hosts], host)) return host;
    if (!chosen) chosen = host;
  }
  return chosen;
}

void JobRun::start(JobPlanned planned) {
  plan_ = std::move(planned.plan);
  own_totals_.add(planned.totals);
  output_->accept(plan_.declarations.targets);
  stand_ins_ = complete_plan(node_, request_, files_, hosts_, plan_);
  for (const engine::Split& split : plan_.splits) shares_[split.worker].has_splits = true;
  begin_mapping();
  for (uint32_t worker = 0; worker < shares_.size(); ++worker) give_work(worker, shares_[worker].attempt);
}

// With new keys, no worker of an earlier shuffle can reach one of the next.
void JobRun::begin_mapping() {
  enter(JobState::mapping, plan_.splits.size());
  breach_.reset();
  if (plan_.hosts == 1) return;
  const wire::KeyPair keys = wire::KeyPair::generate();
  network_ = {keys.public_key, keys.secret_key};
}

void JobRun::shuffle() {
  engine::Survey survey;
  Shuffle order;
  for (const Share& share : shares_) {
    survey.add(share.attempt.mapped->survey);
    order.workers.push_back(share.attempt.mapped->address);
  }
  enter(JobState::reducing, survey.records);
  order.slicing = engine::choose_slicing(std::move(survey), plan_.declarations.key_shape(),
                                         plan_.setup.reducers, plan_.budget().slice_weight);
  for (const Share& share : shares_)
    sites_[share.attempt.host]->tell(share.attempt.serial, wire::encode(0, order));
}

void JobRun::commit() {
  enter(JobState::committing, 0);
  show();
  node_.board != nullptr ? node_.board->report(status_) : node_.history.update(status_);
  JobOutput::Parts parts;
  JobOutput::Holders holders;
  std::set<uint32_t> writers;
  for (Share& share : shares_) {
    const uint32_t host = share.attempt.host;
    writers.insert(host);
    for (auto& [number, part] : *share.attempt.parts) {
      for (const engine::Sink::Written& written : part.outputs) {
        for (const std::string& file : written.files) {
          if (host != 0) holders[file] = hosts_.nodes[host];
        }
      }
      parts[number] = std::move(part);
    }
  }
  for (const uint32_t host : writers) sites_[host]->seal();
  for (const std::string& note : output_->commit(parts, std::move(holders))) own_totals_.note(note);
  enter(JobState::succeeded, 0);
}

void JobRun::show() {
  engine::Tally::Totals sum = own_totals_;
  uint64_t steps = 0;
  for (const Share& share : shares_) {
    sum.add(share.attempt.progress.totals);
    steps += share.attempt.progress.steps;
  }
  if (status_.state == JobState::reducing) steps -= std::min<uint64_t>(steps, plan_.splits.size());
  status_.done = std::min(steps, status_.total);
  status_.counters = std::move(sum.counters);
  status_.notes = std::move(sum.notes);
  for (std::string& note : status_.notes) note = files_.with_stream_names(std::move(note));
}

void JobRun::enter(JobState state, uint64_t total) {
  status_.state = state;
  status_.done = 0;
  status_.total = total;
}

}  // namespace rowmill::actors
