#include "client/command/job_launch.hpp"

#include <fmt/format.h>

#include <array>

#include "client/command/inputs.hpp"
#include "client/command/interrupt_trap.hpp"
#include "client/command/progress_bar.hpp"
#include "kernel/base/installation.hpp"
#include "kernel/base/size.hpp"

namespace rowmill::command {
namespace {

constexpr uint32_t max_timeout_seconds = 1'000'000'000;

Value names_of(const std::vector<wire::Location>& locations) {
  std::vector<Value> names(locations.size());
  std::ranges::transform(locations, names.begin(), [](const wire::Location& location) {
    return location.format + ':' + location.name;
  });
  return Value::list(names);
}

wire::JobStatus await_job(client::Client& client, const wire::RunJob& job) {
  const InterruptTrap trap;
  ProgressBar bar;
  const auto show = [&](const wire::JobStatus& status) {
    bar.show(state_name(status.state), status.done, status.total);
  };
  const auto show_transfer = [&](std::string_view activity, const wire::WorkProgress& bytes) {
    bar.show(activity, bytes.done, bytes.total);
  };
  return client.run(job, {.progress = show, .should_kill = InterruptTrap::sprung, .transfer = show_transfer});
}

// Where there is no store yet, only the bundled jobs exist, and each file is named after its job.
void check_job_exists(const std::filesystem::path& folder, const std::string& job) {
  if (wire::StoreFolder::holds_store(folder) || exists(folder / "plugins")) return;
  if (exists(bundled_plugin_folder() / (job + ".so"))) return;
  throw Error(ErrorCode::not_found,
              fmt::format("no job {} in {}, and no store in {} that could hold it", quote(job),
                          bundled_plugin_folder().string(), folder.string()));
}

wire::JobStatus launch(Invocation& call, wire::RunJob job, bool detaches) {
  for (const wire::Location& output : job.outputs) {
    if (output.format == "table") check_table_name(output.name);
  }
  std::ranges::for_each(job.inputs, check_input_exists);
  for (const auto& [name, file] : job.side_files) check_input_exists(file);
  if (!call.store.is_remote()) check_job_exists(call.store.folder(), job.job);
  call.store.create();
  Spool spool(call.store.is_remote() ? "" : call.store.folder());
  for (wire::Location& input : job.inputs) spool.take(input);
  for (auto& [name, file] : job.side_files) spool.take(file);

  wire::JobStatus status = detaches ? call.store.client().start(job) : await_job(call.store.client(), job);
  for (const std::string& note : status.notes) tell(note);
  if (call.output.style().format == Format::jsonl) {
    print_jobs(call.output, {status});
    call.output.flush();
  }
  check_outcome(status);
  return status;
}

}  // namespace

wire::RunJob parse_job(const Arguments& arguments, wire::OutputMode usual_mode) {
  arguments.exclude("--merge", "--replace");
  wire::RunJob job{.mode = arguments.has("--replace") ? wire::OutputMode::replace : usual_mode,
                   .allow_empty = arguments.has("--allow-empty"),
                   .directory = std::filesystem::current_path()};
  for (const Parameter& option : file_options) {
    if (!arguments.has(option.name)) continue;
    job.file_options[std::string(option.name.substr(2))] =
        option.value.empty() ? "true" : arguments.text(option.name);
  }
  if (arguments.has("--memory")) {
    job.memory_bytes = parse_size(arguments.text("--memory")).value_or(0);
    if (job.memory_bytes < uint64_t{1} << 20)
      throw UsageError("--memory takes a size of at least 1M, such as 256M or 2G, not " +
                       quote(arguments.text("--memory")));
  }
  job.workers = arguments.number<uint32_t>("--workers", 1).value_or(job.workers);
  job.timeout_seconds =
      arguments.number<uint32_t>("--timeout", 0, max_timeout_seconds).value_or(job.timeout_seconds);
  return job;
}

wire::JobStatus carry_out(Invocation& call, wire::RunJob job) { return launch(call, std::move(job), false); }
wire::JobStatus start_detached(Invocation& call, wire::RunJob job) {
  return launch(call, std::move(job), true);
}

void check_outcome(const wire::JobStatus& status) {
  if (status.state <= wire::JobState::succeeded) return;
  const std::string_view outcome =
      status.state == wire::JobState::killed ? "stopped, and wrote nothing" : "failed";
  throw Error(ErrorCode::failed,
              fmt::format("job {} ({}) {}: {}", status.id, escape(status.job), outcome, status.error));
}

std::string_view state_name(wire::JobState state) {
  constexpr std::array<std::string_view, 7> names = {"planning",  "mapping", "reducing", "committing",
                                                     "succeeded", "failed",  "killed"};
  const auto index = static_cast<size_t>(state);
  return index < names.size() ? names[index] : "unknown";
}

std::string duration_of(const wire::JobStatus& status) {
  return fmt::format("{}.{:03} s", status.elapsed_milliseconds / 1000, status.elapsed_milliseconds % 1000);
}

void print_jobs(Output& output, const std::vector<wire::JobStatus>& jobs) {
  const bool whole = output.style().format == Format::jsonl;
  std::vector<std::string_view> names = {"id",     "job",     "state", "elapsed_milliseconds",
                                         "inputs", "outputs", "error"};
  if (whole) names.insert(names.end(), {"started_at", "done", "total", "counters", "notes"});
  std::vector<Item> items;
  for (const wire::JobStatus& job : jobs) {
    Item& item = items.emplace_back(Item{job.id, job.job, state_name(job.state), job.elapsed_milliseconds,
                                         names_of(job.inputs), names_of(job.outputs),
                                         job.error.empty() ? Value() : Value(job.error)});
    if (!whole) continue;
    item.insert(item.end(), {job.started_at, job.done, job.total,
                             Value::object({job.counters.begin(), job.counters.end()}),
                             Value::list({job.notes.begin(), job.notes.end()})});
  }
  output.items(names, items);
}

}  // namespace rowmill::command
