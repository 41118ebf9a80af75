// The commands that start, show and kill jobs.
#include <fmt/format.h>

#include "client/command/inputs.hpp"
#include "client/command/job_launch.hpp"
#include "client/command/progress_bar.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter run_parameters[] = {
    {"JOB", "", "The job's name; 'rowmill plugins' lists them", Occurs::once},
    {"--input", "SOURCE",
     "table:NAME, or a format (text, tsv, csv, rcfile, seqfile), a colon, and a file, folder, glob or -",
     Occurs::one_or_more},
    {"--output", "SINK", "table:NAME, once or more, or text:FOLDER for a new folder", Occurs::one_or_more},
    {"--merge", "", "Add to an output table that holds data"},
    {"-D", "NAME=VALUE", "A parameter of the job", Occurs::repeated},
    {"--file", "NAME=PATH", "A side file of the job", Occurs::repeated},
    {"--reducers", "N", "Default: one per core"},
    {"--no-combiner", "", "Send every mapped record to the reducers"},
    {"--detach", "", "Print the job's id and return, once it is under way"},
};
constexpr Parameter id_parameter[] = {{"ID", "", "The job's id; 'rowmill jobs' lists them", Occurs::once}};
constexpr Parameter job_options[] = {
    {"--wait", "", "Wait for its end, and fail if it does; Ctrl-C leaves it running"},
    {"--log", "", "Print what it has logged"},
};

std::pair<std::string_view, std::string_view> parse_named(const Parameter& option, std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == 0 || equals == std::string_view::npos)
    throw UsageError(fmt::format("{} takes {}, not {}", option.name, option.value, quote(word)));
  return {word.substr(0, equals), word.substr(equals + 1)};
}

wire::RunJob parse_run(const Arguments& arguments) {
  wire::RunJob job =
      parse_job(arguments, arguments.has("--merge") ? wire::OutputMode::merge : wire::OutputMode::fresh);
  job.job = arguments.bytes("JOB");
  for (const std::string& word : arguments.all("--input"))
    job.inputs.push_back(parse_location("--input", word));
  for (const std::string& word : arguments.all("--output")) {
    const std::string& format = job.outputs.emplace_back(parse_location("--output", word)).format;
    if (format != "table" && format != "text")
      throw UsageError("--output takes table:NAME or text:FOLDER, not " + quote(word));
  }
  for (const std::string& word : arguments.all("-D")) {
    const auto [name, value] = parse_named({"-D", "NAME=VALUE"}, word);
    job.parameters[unescape(name)] = unescape(value);
  }
  for (const std::string& word : arguments.all("--file")) {
    const auto [name, path] = parse_named({"--file", "NAME=PATH"}, word);
    job.side_files[std::string(name)].name = path;
  }
  job.scan = parse_scan(arguments);
  if (!arguments.has("--versions")) job.scan.versions = all_versions;
  job.reducers = arguments.number<uint32_t>("--reducers", 1).value_or(0);
  job.combine = !arguments.has("--no-combiner");
  return job;
}

std::string counters_of(const wire::JobStatus& status) {
  std::string lines;
  for (const auto& [name, count] : status.counters)
    lines += fmt::format("\n  {:28} {:>12}", escape(name), count);
  return lines;
}

void run(Invocation& call) {
  wire::RunJob job = parse_run(call.arguments);
  if (call.arguments.has("--detach")) {
    const uint64_t id = start_detached(call, std::move(job)).id;
    if (call.output.style().format != Format::jsonl) call.output.answer({"id"}, {id});
    return;
  }
  const wire::JobStatus status = carry_out(call, std::move(job));
  tell(fmt::format("job {} ({}) succeeded in {}{}", status.id, status.job, duration_of(status),
                   counters_of(status)));
}

// As a name and a value on each line.
void print_job(Output& output, const wire::JobStatus& job) {
  if (output.style().format == Format::jsonl) return print_jobs(output, {job});
  std::vector<Item> lines{{"id", job.id}, {"job", job.job}, {"state", state_name(job.state)}};
  if (!job.ended() && job.total != 0)
    lines.push_back({"progress", fmt::format("{}%", job.done * 100 / job.total)});
  lines.push_back({"elapsed", duration_of(job)});
  for (const wire::Location& input : job.inputs) lines.push_back({"input", input.format + ':' + input.name});
  for (const wire::Location& sink : job.outputs) lines.push_back({"output", sink.format + ':' + sink.name});
  if (!job.error.empty()) lines.push_back({"error", job.error});
  for (const std::string& note : job.notes) lines.push_back({"note", note});
  for (const auto& [name, count] : job.counters) lines.push_back({name, count});
  output.items({"name", "value"}, lines);
}

void print_log(Output& output, std::string_view log) {
  std::vector<Item> lines;
  for (size_t end = 0; !log.empty(); log.remove_prefix(std::min(end + 1, log.size()))) {
    end = std::min(log.find('\n'), log.size());
    lines.push_back({log.substr(0, end)});
  }
  output.items({"log"}, lines);
}

void job(Invocation& call) {
  const uint64_t id = *call.arguments.number<uint64_t>("ID", 0);
  client::Client& client = call.store.client();
  const bool waits = call.arguments.has("--wait");
  const wire::JobStatus status = [&] {
    ProgressBar bar;
    const auto show = [&](const wire::JobStatus& now) {
      bar.show(state_name(now.state), now.done, now.total);
    };
    return waits ? client.await(id, show) : client.job(id);
  }();
  call.arguments.has("--log") ? print_log(call.output, client.job_log(id)) : print_job(call.output, status);
  call.output.flush();
  if (waits) check_outcome(status);
}

void jobs(Invocation& call) { print_jobs(call.output, call.store.client().jobs()); }

void kill(Invocation& call) {
  const uint64_t id = *call.arguments.number<uint64_t>("ID", 0);
  const wire::JobState state = call.store.client().kill(id).state;
  if (state != wire::JobState::killed) {
    throw Error(ErrorCode::conflict,
                fmt::format("too late to kill job {}: it has {}", id, state_name(state)));
  }
  call.output.confirm({"id", "result"}, {id, "killed"}, fmt::format("killed job {}", id));
}

}  // namespace

std::vector<Command> job_commands() {
  return {
      {"run",
       "Run a MapReduce job and wait for it; Ctrl-C kills it",
       "wordcount --input text:book.txt --output table:words --replace",
       run,
       {run_parameters, replace_options, resource_options, scan_options, file_options}},
      {"jobs", "List the running and recent jobs", "--format jsonl", jobs},
      {"job", "Show one job's state, counters or log", "7 --wait", job, {id_parameter, job_options}},
      {"kill", "Kill a running job; it writes nothing", "7", kill, {id_parameter}},
  };
}

}  // namespace rowmill::command
