// The commands that start, list and kill jobs. An import is a job too.
#include <fmt/format.h>

#include <array>

#include "client/command/command.hpp"
#include "client/command/inputs.hpp"
#include "client/command/interrupt_trap.hpp"
#include "client/command/progress_bar.hpp"
#include "kernel/base/installation.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter run_parameters[] = {
    {"JOB", "", "The job's name; 'rowmill plugins' lists them", Occurs::once},
    {"--input", "SOURCE", "table:NAME, or text:, tsv:, csv: or rcfile: and a file, folder, glob or -",
     Occurs::one_or_more},
    {"--output", "SINK", "table:NAME, or text:FOLDER for a new folder", Occurs::once},
    {"--merge", "", "Add to an output table that holds data"},
    {"-D", "NAME=VALUE", "A parameter of the job", Occurs::repeated},
    {"--reducers", "N", "Default: one per core"},
    {"--workers", "N", "Worker processes (default 1)"},
    {"--no-combiner", "", "Send every mapped record to the reducers"},
};
constexpr Parameter import_parameters[] = {
    {"PATH", "", "A file, folder, glob or -; FORMAT:PATH overrides what the name suggests",
     Occurs::one_or_more},
    {"--columns", "SPEC", "The fields in order, by commas: ROW, F:Q, F:Q=TYPE, HBASE_TS_KEY, or _ to skip"},
    {"--key", "NAME", "The header names the columns, and this one is the row key"},
    {"--family", "F", "The family of the header's columns (default cf)"},
    {"--type", "F:Q=TYPE", "A column's type", Occurs::repeated},
    {"--decimal", "MARK", "point or comma: how to read a number such as 1,234"},
};
constexpr Parameter replace_options[] = {
    {"--replace", "", "Swap the table's whole content in one step"},
    {"--allow-empty", "", "Let an empty result replace a table that holds data"},
};
constexpr Parameter file_options[] = {
    {"--header", "", "Each file starts with a header"},
    {"--separator", "C", "The byte between fields, or tab"},
    {"--encoding", "NAME", "The files' encoding, as iconv names it"},
    {"--skip-bad-lines", "", "Count lines that cannot be read, and go on"},
};
constexpr Parameter kill_parameters[] = {{"ID", "", "The job's id; 'rowmill jobs' lists them", Occurs::once}};

std::string_view state_name(wire::JobState state) {
  constexpr std::array<std::string_view, 7> names = {"planning",  "mapping", "reducing", "committing",
                                                     "succeeded", "failed",  "killed"};
  const auto index = static_cast<size_t>(state);
  return index < names.size() ? names[index] : "unknown";
}

std::string name_of(const wire::Location& location) { return location.format + ':' + location.name; }

// jsonl has more fields than fit on a line for people.
void print_jobs(Output& output, const std::vector<wire::JobStatus>& jobs) {
  const bool whole = output.style().format == Format::jsonl;
  std::vector<std::string_view> names = {"id",     "job",    "state", "elapsed_milliseconds",
                                         "inputs", "output", "error"};
  if (whole) names.insert(names.end(), {"started_at", "done", "total", "counters", "notes"});
  std::vector<Item> items;
  for (const wire::JobStatus& job : jobs) {
    std::vector<Value> inputs(job.inputs.size());
    std::ranges::transform(job.inputs, inputs.begin(), name_of);
    Item& item = items.emplace_back(Item{job.id, job.job, state_name(job.state), job.elapsed_milliseconds,
                                         Value::list(inputs), name_of(job.output),
                                         job.error.empty() ? Value() : Value(job.error)});
    if (!whole) continue;
    item.insert(item.end(), {job.started_at, job.done, job.total,
                             Value::object({job.counters.begin(), job.counters.end()}),
                             Value::list({job.notes.begin(), job.notes.end()})});
  }
  output.items(names, items);
}

// What `run` and `import` have in common. File options go as typed: the format decodes their escapes.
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
  return job;
}

wire::JobStatus await_job(client::Client& client, const wire::RunJob& job) {
  const InterruptTrap trap;
  ProgressBar bar;
  const auto show = [&](const wire::JobStatus& status) {
    bar.show(state_name(status.state), status.done, status.total);
  };
  return client.run(job, {.progress = show, .should_kill = InterruptTrap::sprung});
}

// Where there is no store yet, only the bundled jobs exist, and each file is named after its job.
void check_job_exists(const std::filesystem::path& folder, const std::string& job) {
  if (wire::StoreFolder::holds_store(folder) || exists(folder / "plugins")) return;
  if (exists(bundled_plugin_folder() / (job + ".so"))) return;
  throw Error(ErrorCode::not_found,
              fmt::format("no job {} in {}, and no store in {} that could hold it", quote(job),
                          bundled_plugin_folder().string(), folder.string()));
}

// Runs the job and prints its notes. Throws unless it succeeded.
wire::JobStatus carry_out(Invocation& call, wire::RunJob job) {
  if (job.output.format == "table") check_table_name(job.output.name);
  std::ranges::for_each(job.inputs, check_input_exists);
  check_job_exists(call.store.folder(), job.job);
  call.store.create();
  Spool spool(call.store.folder());
  for (wire::Location& input : job.inputs) spool.take(input);

  wire::JobStatus status = await_job(call.store.client(), job);
  status.error = spool.with_stream_names(status.error);
  for (std::string& note : status.notes) {
    note = spool.with_stream_names(note);
    tell(note);
  }
  if (call.output.style().format == Format::jsonl) {
    print_jobs(call.output, {status});
    call.output.flush();
  }
  if (status.state == wire::JobState::succeeded) return status;
  const std::string_view outcome =
      status.state == wire::JobState::killed ? "stopped, and wrote nothing" : "failed";
  throw Error(ErrorCode::failed,
              fmt::format("job {} ({}) {}: {}", status.id, escape(job.job), outcome, status.error));
}

std::string duration_of(const wire::JobStatus& status) {
  return fmt::format("{}.{:03} s", status.elapsed_milliseconds / 1000, status.elapsed_milliseconds % 1000);
}

void run(Invocation& call) {
  const Arguments& arguments = call.arguments;
  wire::RunJob job =
      parse_job(arguments, arguments.has("--merge") ? wire::OutputMode::merge : wire::OutputMode::fresh);
  job.job = arguments.bytes("JOB");
  for (const std::string& word : arguments.all("--input"))
    job.inputs.push_back(parse_location("--input", word));
  job.output = parse_location("--output", arguments.text("--output"));
  if (job.output.format != "table" && job.output.format != "text") {
    throw UsageError("--output takes table:NAME or text:FOLDER, not " + quote(name_of(job.output)));
  }
  for (const std::string_view word : arguments.all("-D")) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      throw UsageError("-D takes NAME=VALUE, not " + quote(word));
    }
    job.parameters[unescape(word.substr(0, equals))] = unescape(word.substr(equals + 1));
  }
  job.scan = parse_scan(arguments);
  job.reducers = arguments.number<uint32_t>("--reducers", 1).value_or(0);
  job.workers = arguments.number<uint32_t>("--workers", 1).value_or(1);
  job.combine = !arguments.has("--no-combiner");

  const wire::JobStatus status = carry_out(call, std::move(job));
  std::string summary =
      fmt::format("job {} ({}) succeeded in {}", status.id, status.job, duration_of(status));
  for (const auto& [name, count] : status.counters)
    summary += fmt::format("\n  {:28} {:>12}", escape(name), count);
  tell(summary);
}

// The lists `columns` and `types` go as typed, since the job must cut them before it decodes their escapes.
std::map<std::string, std::string> parse_import_layout(const Arguments& arguments) {
  arguments.exclude("--columns", "--key");
  arguments.exclude("--columns", "--family");
  if (!arguments.has("--columns") && !arguments.has("--key")) {
    throw UsageError(
        "name the fields with --columns, as in ROW,cf:name,cf:age=int, or name the header's key "
        "column with --key");
  }
  std::map<std::string, std::string> parameters;
  if (arguments.has("--columns")) parameters["columns"] = arguments.text("--columns");
  if (arguments.has("--key")) parameters["key"] = arguments.bytes("--key");
  if (arguments.has("--family")) parameters["family"] = arguments.bytes("--family");
  if (arguments.has("--decimal")) parameters["decimal"] = arguments.text("--decimal");
  const std::vector<std::string>& types = arguments.all("--type");
  std::ranges::for_each(types, parse_typed_column);
  if (!types.empty()) parameters["types"] = fmt::to_string(fmt::join(types, ","));
  return parameters;
}

std::string import_summary(const wire::JobStatus& status) {
  const auto count = [&](const std::string& name) {
    return status.counters.contains(name) ? status.counters.at(name) : 0;
  };
  const auto counted = [&](const std::string& name, std::string_view noun) {
    return fmt::format("{} {}{}", count(name), noun, count(name) == 1 ? "" : "s");
  };
  std::string summary = fmt::format("imported {} into {} in {}", counted("OUTPUT_ROWS", "row"),
                                    status.output.name, duration_of(status));
  if (count("REPEATED_KEYS") != 0) {
    summary +=
        fmt::format("; a key was repeated {}, and the later line won", counted("REPEATED_KEYS", "time"));
  }
  if (count("BAD_LINES") != 0) summary += fmt::format("; skipped {}", counted("BAD_LINES", "bad line"));
  return summary;
}

void import_files(Invocation& call) {
  const Arguments& arguments = call.arguments;
  wire::RunJob job = parse_job(arguments, wire::OutputMode::merge);
  job.job = "import";
  job.add_families = true;
  job.output = {"table", arguments.bytes("TABLE")};
  job.parameters = parse_import_layout(arguments);
  if (arguments.has("--key")) job.file_options["header"] = "true";
  for (const std::string& word : arguments.all("PATH")) job.inputs.push_back(parse_import_path(word));
  tell(import_summary(carry_out(call, std::move(job))));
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

void plugins(Invocation& call) {
  std::vector<Item> items;
  for (const wire::PluginInfo& plugin : call.store.client().plugins()) {
    items.push_back(
        {plugin.name, plugin.kind, plugin.path, plugin.problem.empty() ? Value() : plugin.problem});
  }
  call.output.items({"name", "kind", "path", "problem"}, items);
}

}  // namespace

std::vector<Command> job_commands() {
  return {
      {"import",
       "Load CSV, TSV or RCFile into a table, all or nothing",
       "people people.tsv --columns ROW,info:name,info:age=int",
       import_files,
       {table_parameter, import_parameters, replace_options, file_options}},
      {"run",
       "Run a MapReduce job and wait for it; Ctrl-C kills it",
       "wordcount --input text:book.txt --output table:words --replace",
       run,
       {run_parameters, replace_options, scan_options, file_options}},
      {"jobs", "List the daemon's running and recent jobs", "--format jsonl", jobs},
      {"kill", "Kill a running job; it writes nothing", "7", kill, {kill_parameters}},
      {"plugins", "List the jobs and file formats that there are", "", plugins},
  };
}

}  // namespace rowmill::command
