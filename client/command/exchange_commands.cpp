// The commands that move whole tables from and to files. An import is a job.
#include <fmt/format.h>

#include "client/command/inputs.hpp"
#include "client/command/interrupt_trap.hpp"
#include "client/command/job_launch.hpp"
#include "client/command/table_writer.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter import_parameters[] = {
    {"PATH", "",
     "A file, folder, glob or -; FORMAT:PATH overrides what the name suggests. An export needs no --columns "
     "or --key",
     Occurs::one_or_more},
    {"--columns", "SPEC", "The fields in order, by commas: ROW, F:Q, F:Q=TYPE, HBASE_TS_KEY, or _ to skip"},
    {"--key", "NAME", "The header names the columns, and this one is the row key"},
    {"--family", "F", "The family of the header's columns (default cf)"},
    {"--type", "F:Q=TYPE", "A column's type", Occurs::repeated},
    {"--decimal", "MARK", "point or comma: how to read a number such as 1,234"},
};
constexpr Parameter export_parameters[] = {
    {"PATH", "", "The file, which appears whole or not at all; default: standard output"},
    {"--as", "FORMAT", "csv, jsonl or seqfile; default: what PATH ends in. The last two keep all versions"},
    {"--verbatim", "", "CSV: no apostrophe before text that a spreadsheet could take for a formula"},
    {"--bom", "", "CSV: start with a byte-order mark, by which Excel knows UTF-8"},
};

bool names_fields(const Arguments& arguments) { return arguments.has("--columns") || arguments.has("--key"); }

// The lists `columns` and `types` go as typed, since the job must cut them before it decodes their escapes.
std::map<std::string, std::string> parse_import_layout(const Arguments& arguments) {
  arguments.exclude("--columns", "--key");
  arguments.exclude("--columns", "--family");
  for (const std::string_view option : {"--family", "--decimal"}) {
    if (arguments.has(option) && !names_fields(arguments))
      throw UsageError(
          fmt::format("{} goes with --key or --columns; an export names its own columns", option));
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

bool has_timestamps(const Arguments& arguments) {
  std::string items = "," + arguments.text("--columns") + ",";
  std::erase(items, ' ');
  return items.find(",HBASE_TS_KEY,") != std::string::npos;
}

std::string import_summary(const wire::JobStatus& status, bool has_timestamps) {
  const auto count = [&](const std::string& name) {
    return status.counters.contains(name) ? status.counters.at(name) : 0;
  };
  const auto counted = [&](const std::string& name, std::string_view noun) {
    return fmt::format("{} {}{}", count(name), noun, count(name) == 1 ? "" : "s");
  };
  std::string summary = fmt::format("imported {} into {} in {}", counted("OUTPUT_ROWS", "row"),
                                    status.outputs.at(0).name, duration_of(status));
  if (count("REPEATED_KEYS") != 0) {
    summary += fmt::format("; a key was repeated {}, and {}", counted("REPEATED_KEYS", "time"),
                           has_timestamps ? "each cell's newest version is that with the greatest timestamp"
                                          : "the later line won");
  }
  if (count("SKIPPED_RECORDS") != 0)
    summary += fmt::format("; {} wrote no cell", counted("SKIPPED_RECORDS", "line"));
  if (count("DELETE_MARKERS") != 0) {
    summary += fmt::format("; applied {}, which hid {} of the imported cells",
                           counted("DELETE_MARKERS", "delete marker"), count("DELETED_CELLS"));
  }
  if (count("BAD_LINES") != 0) summary += fmt::format("; skipped {}", counted("BAD_LINES", "bad line"));
  return summary;
}

void import_files(Invocation& call) {
  const Arguments& arguments = call.arguments;
  wire::RunJob job = parse_job(arguments, wire::OutputMode::merge);
  job.job = names_fields(arguments) ? "import" : "import-rows";
  job.add_families = true;
  job.outputs = {{"table", arguments.bytes("TABLE")}};
  job.parameters = parse_import_layout(arguments);
  if (arguments.has("--key")) {
    job.file_options["header"] = "true";
    job.file_options["key"] = arguments.bytes("--key");
  }
  for (const std::string& word : arguments.all("PATH"))
    job.inputs.push_back(names_fields(arguments) ? parse_import_path(word) : parse_export_path(word));
  tell(import_summary(carry_out(call, std::move(job)), has_timestamps(arguments)));
}

std::string parse_export_format(const Arguments& arguments) {
  const std::string path = arguments.text("PATH");
  if (has_compressed_name(path)) {
    throw UsageError(
        fmt::format("an export is not compressed, whatever the name {}; leave the name out and "
                    "pipe it through gzip or zstd",
                    quote(path)));
  }
  std::string format = arguments.has("--as") ? arguments.text("--as") : format_by_name(path).value_or("");
  if (format != "csv" && format != "jsonl" && format != "seqfile")
    throw UsageError("give the format with --as csv, --as jsonl or --as seqfile");
  if (format == "csv" && arguments.number<uint32_t>("--versions", 1).value_or(1) != 1)
    throw UsageError("a CSV file has one version of each cell; export --as jsonl to keep more");
  for (const std::string_view option : {"--verbatim", "--bom"}) {
    if (format != "csv" && arguments.has(option)) throw UsageError(fmt::format("{} is for --as csv", option));
  }
  return format;
}

// Without the families and types that `columns` leave out.
Schema part_of(Schema schema, const std::vector<ColumnSelector>& columns) {
  if (columns.empty()) return schema;
  Schema part;
  for (const auto& [name, qualifier] : columns) {
    const Family& whole = schema.at(name);
    Family& family = part.ensure(name);
    std::map<std::string, Type> types = std::move(family.types);
    family = whole;
    if (!qualifier) continue;
    if (const std::optional<Type> type = schema.type_of(name, *qualifier)) types[*qualifier] = *type;
    family.types = std::move(types);
  }
  return part;
}

void export_table(Invocation& call) {
  const Arguments& arguments = call.arguments;
  const std::string format = parse_export_format(arguments);
  ScanSpec scan = parse_scan(arguments);
  if (format != "csv" && !arguments.has("--versions")) scan.versions = all_versions;
  client::Table table = call.table();
  client::Scanner scanner = table.scan(scan);
  Schema schema = part_of(table.describe().schema, scan.columns);

  ExportFile file(arguments.text("PATH"));
  std::optional<InterruptTrap> trap;  // so that a draft is removed
  if (!file.is_stream()) trap.emplace();
  const bool raw = call.output.style().raw;
  const std::unique_ptr<TableWriter> writer =
      format == "seqfile" ? seqfile_writer(file, schema)
      : format == "jsonl"
          ? jsonl_writer(file, std::move(schema), raw)
          : csv_writer(file, std::move(schema),
                       {scan.columns, raw, arguments.has("--verbatim"), arguments.has("--bom")});
  while (const std::optional<Batch> page = scanner.next_page()) {
    writer->write(*page);
    stop_if_interrupted();
  }
  const std::vector<std::string> notes = writer->finish();
  file.publish();

  std::ranges::for_each(notes, tell);
  const uint64_t rows = writer->rows();
  const std::string summary = fmt::format("exported {} row{} to {}", rows, rows == 1 ? "" : "s", file.name());
  if (file.is_stream()) return tell(summary);
  call.output.confirm({"table", "path", "rows"}, {table.name(), file.name(), rows}, summary);
}

}  // namespace

std::vector<Command> exchange_commands() {
  return {
      {"import",
       "Load CSV, TSV, RCFile or an export into a table, all or nothing",
       "people people.tsv --columns ROW,info:name,info:age=int",
       import_files,
       {table_parameter, import_parameters, replace_options, file_options, resource_options}},
      {"export",
       "Write a table as CSV, JSON Lines or HBase's SequenceFile",
       "people people.jsonl --as jsonl --prefix a",
       export_table,
       {table_parameter, export_parameters, scan_options}},
  };
}

}  // namespace rowmill::command
