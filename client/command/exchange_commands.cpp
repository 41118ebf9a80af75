// The commands that move whole tables from and to files. An import is a job.
#include <fmt/format.h>

#include "client/command/inputs.hpp"
#include "client/command/job_launch.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter import_parameters[] = {
    {"PATH", "", "A file, folder, glob or -; FORMAT:PATH overrides what the name suggests",
     Occurs::one_or_more},
    {"--columns", "SPEC", "The fields in order, by commas: ROW, F:Q, F:Q=TYPE, HBASE_TS_KEY, or _ to skip"},
    {"--key", "NAME", "The header names the columns, and this one is the row key"},
    {"--family", "F", "The family of the header's columns (default cf)"},
    {"--type", "F:Q=TYPE", "A column's type", Occurs::repeated},
    {"--decimal", "MARK", "point or comma: how to read a number such as 1,234"},
};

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
                                    status.outputs.at(0).name, duration_of(status));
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
  job.outputs = {{"table", arguments.bytes("TABLE")}};
  job.parameters = parse_import_layout(arguments);
  if (arguments.has("--key")) job.file_options["header"] = "true";
  for (const std::string& word : arguments.all("PATH")) job.inputs.push_back(parse_import_path(word));
  tell(import_summary(carry_out(call, std::move(job))));
}

}  // namespace

std::vector<Command> exchange_commands() {
  return {
      {"import",
       "Load CSV, TSV or RCFile into a table, all or nothing",
       "people people.tsv --columns ROW,info:name,info:age=int",
       import_files,
       {table_parameter, import_parameters, replace_options, file_options, resource_options}},
  };
}

}  // namespace rowmill::command
