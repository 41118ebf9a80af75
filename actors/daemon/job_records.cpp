#include "actors/daemon/job_records.hpp"

#include <fmt/format.h>

#include <ranges>

#include "actors/cluster/cluster.hpp"

namespace rowmill::actors {
namespace {

using cluster::key_of;
using cluster::View;

constexpr std::string_view last_id_key = "job/last";
constexpr std::string_view record_kind = "job/record";
constexpr std::string_view request_kind = "job/request";
constexpr std::string_view restarts_counter = "JOB_RESTARTS";

constexpr size_t max_running_jobs = 1000;
constexpr size_t max_forgotten_at_once = 32;
constexpr size_t max_request_bytes = size_t{256} << 10;
constexpr size_t max_record_bytes = size_t{64} << 10;
constexpr size_t max_error_bytes = size_t{8} << 10;

std::string key_of(uint64_t id, JobRecords::Mark mark) {
  return key_of(mark == JobRecords::Mark::detached ? "job/detached" : "job/killed", id);
}

auto entries_of(const View& view, std::string_view kind) {
  const std::string name(kind);
  return std::ranges::subrange(view.entries.lower_bound(name + '/'), view.entries.lower_bound(name + '0'));
}

// The longest list of the status loses its second half until the record is small enough.
std::string stored_form(JobEntry entry) {
  wire::JobStatus& status = entry.job.status;
  status.error.resize(std::min(status.error.size(), max_error_bytes));
  if (status.ended()) entry.setbacks = {};
  const auto size_of = [](const auto& part) { return part.empty() ? 0 : to_packed(part).size(); };
  const auto halve = [](auto& part) {
    part.erase(std::next(part.begin(), std::ssize(part) / 2), part.end());
  };
  bool is_cut = false;
  for (; to_packed(entry).size() > max_record_bytes; is_cut = true) {
    const size_t longest =
        std::max({size_of(status.counters), size_of(status.notes), size_of(status.inputs)});
    if (longest == 0) break;
    if (longest == size_of(status.counters)) {
      halve(status.counters);
    } else {
      longest == size_of(status.notes) ? halve(status.notes) : halve(status.inputs);
    }
  }
  if (is_cut)
    status.notes.emplace_back("the job's record had no room for all its counters, notes and inputs");
  return cluster::value_of(entry);
}

}  // namespace

std::optional<JobEntry> JobEntry::find(const View& view, uint64_t id) {
  const std::optional<std::string> stored = view.stored(key_of(record_kind, id));
  if (!stored) return std::nullopt;
  return from_packed<JobEntry>(*stored);
}

JobEntry JobEntry::at(const View& view, uint64_t id) {
  std::optional<JobEntry> entry = find(view, id);
  if (!entry) throw JobHistory::unknown_job(id);
  return std::move(*entry);
}

void JobEntry::count_restart(const std::string& cause) {
  ++setbacks.counters[std::string(restarts_counter)];
  setbacks.note(cause + ", and the job started again");
}

int64_t JobEntry::restarts() const {
  const auto counter = setbacks.counters.find(std::string(restarts_counter));
  return counter == setbacks.counters.end() ? 0 : counter->second;
}

std::vector<JobEntry> JobRecords::all(const View& view) {
  std::vector<JobEntry> jobs;
  for (const auto& [key, value] : entries_of(view, record_kind))
    jobs.push_back(from_packed<JobEntry>(*value));
  return jobs;
}

std::vector<JobEntry> JobRecords::running(const View& view) {
  std::vector<JobEntry> jobs;
  for (const auto& [key, value] : entries_of(view, request_kind))
    jobs.push_back(
        from_packed<JobEntry>(*view.stored(std::string(record_kind) + key.substr(request_kind.size()))));
  return jobs;
}

size_t JobRecords::count_running(const View& view) {
  return static_cast<size_t>(std::ranges::distance(entries_of(view, request_kind)));
}

std::optional<JobEntry> JobRecords::with_token(const View& view, uint64_t token) {
  for (JobEntry& entry : all(view)) {
    if (entry.token == token) return std::move(entry);
  }
  return std::nullopt;
}

wire::RunJob JobRecords::request(const View& view, uint64_t id) {
  return from_packed<wire::RunJob>(view.stored(key_of(request_kind, id)).value());
}

bool JobRecords::has_mark(const View& view, uint64_t id, Mark mark) {
  return view.entries.contains(key_of(id, mark));
}

bool JobRecords::is_mine(const JobEntry& entry) const {
  return entry.owner == cluster_.self() && entry.incarnation == cluster_.incarnation();
}

bool JobRecords::add(JobEntry& entry, const wire::RunJob& request) {
  const std::string stored_request = cluster::value_of(request);
  if (stored_request.size() > max_request_bytes) {
    throw Error(
        ErrorCode::invalid,
        fmt::format("in a cluster a job's parameters and options have at most {} KiB; pass long ones in a "
                    "side file",
                    max_request_bytes >> 10));
  }
  entry.owner = cluster_.self();
  entry.incarnation = cluster_.incarnation();
  while (true) {
    const cluster::ViewPtr view = cluster_.mirror().view();
    if (count_running(*view) >= max_running_jobs)
      throw Error(ErrorCode::conflict,
                  fmt::format("{} jobs are running; wait for one to end", max_running_jobs));
    const std::optional<std::string> last = view->stored(last_id_key);
    const uint64_t id = entry.job.status.id = (last ? from_packed<uint64_t>(*last) : 0) + 1;
    Coordinator::Entries changes;
    for (JobEntry& other : all(*view)) {
      if (other.token == entry.token) {
        entry = std::move(other);
        return false;
      }
      const bool is_old = other.job.status.ended() && other.id() + JobHistory::kept_jobs <= id;
      if (is_old && changes.size() < max_forgotten_at_once) changes[key_of(record_kind, other.id())];
    }
    changes[std::string(last_id_key)] = cluster::value_of(id);
    changes[key_of(record_kind, id)] = stored_form(entry);
    if (!entry.job.status.ended()) changes[key_of(request_kind, id)] = stored_request;
    if (cluster_.mirror().swap({{std::string(last_id_key), last}}, changes)) return true;
  }
}

void JobRecords::claim(const View& view, JobEntry entry) {
  entry.count_restart(fmt::format("its supervisor {} went away", view.name_of(entry.owner)));
  entry.owner = cluster_.self();
  entry.incarnation = cluster_.incarnation();
  const std::string key = key_of(record_kind, entry.id());
  cluster_.mirror().swap({{key, view.stored(key)}}, {{key, stored_form(entry)}});
}

void JobRecords::save(const JobEntry& entry) {
  for (bool is_saved = false; !is_saved;) {
    Coordinator::Entries expected;
    Coordinator::Entries changes;
    describe_change(entry, expected, changes);
    is_saved = cluster_.mirror().swap(expected, changes);
  }
}

void JobRecords::join_decision(JobEntry entry, catalog::Commit& commit) const {
  entry.job.status.state = wire::JobState::succeeded;
  describe_change(entry, commit.expected, commit.changes);
}

bool JobRecords::set_mark(uint64_t id, Mark mark) {
  const std::string key = key_of(record_kind, id);
  for (cluster::ViewPtr view = cluster_.mirror().refresh();; view = cluster_.mirror().view()) {
    if (!view->entries.contains(key_of(request_kind, id))) return false;
    if (cluster_.mirror().swap({{key, view->stored(key)}}, {{key_of(id, mark), "1"}})) return true;
  }
}

void JobRecords::describe_change(const JobEntry& entry, Coordinator::Entries& expected,
                                 Coordinator::Entries& changes) const {
  const cluster::ViewPtr view = cluster_.mirror().view();
  const uint64_t id = entry.id();
  const std::optional<JobEntry> stored = JobEntry::find(*view, id);
  if (!stored || !is_mine(*stored) ||
      (stored->job.status.ended() && stored->job.status.state != entry.job.status.state))
    throw Error(ErrorCode::conflict, "the job has ended, or another node has taken it over");
  const std::string key = key_of(record_kind, id);
  expected[key] = view->stored(key);
  changes[key] = stored_form(entry);
  if (!entry.job.status.ended()) return;
  for (const std::string& spent :
       {key_of(request_kind, id), key_of(id, Mark::detached), key_of(id, Mark::killed)})
    changes[spent] = std::nullopt;
}

}  // namespace rowmill::actors
