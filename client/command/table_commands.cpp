// The commands that make, show and look after tables.
#include <fmt/format.h>

#include "client/command/command.hpp"
#include "client/command/progress_bar.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter create_parameters[] = {
    {"FAMILY", "", "The column families", Occurs::one_or_more},
    {"--splits", "ROW,...", "Start a region at each of these rows", Occurs::repeated},
    {"--versions", "N", "Keep N versions of each column (default 1)"},
    {"--ttl", "SECONDS", "Let cells expire this long after their timestamp"},
    {"--type", "F:Q=TYPE", "A column's type: string, bool, short, int, long, float or double",
     Occurs::repeated},
};

void confirm(Invocation& call, std::string_view result) {
  const std::string table = call.arguments.bytes("TABLE");
  call.output.confirm({"table", "result"}, {table, result}, fmt::format("{} table {}", result, table));
}

Schema parse_schema(const Arguments& arguments) {
  Schema schema;
  for (const std::string& name : arguments.all("FAMILY")) {
    Family& family = schema.ensure(unescape(name));
    family.versions = arguments.number<uint32_t>("--versions", 1).value_or(1);
    family.ttl_seconds = arguments.number<uint32_t>("--ttl", 1);
  }
  for (const std::string& word : arguments.all("--type")) {
    const TypedColumn column = parse_typed_column(word);
    if (schema.find(column.family) == nullptr) {
      throw UsageError(fmt::format("--type {} names a family that the table does not have", word));
    }
    if (schema.ensure(column.family).types.emplace(column.qualifier, column.type).first->second !=
        column.type) {
      throw UsageError(fmt::format("--type {} contradicts an earlier --type", word));
    }
  }
  return schema;
}

void create(Invocation& call) {
  Schema schema = parse_schema(call.arguments);
  std::vector<std::string> splits = call.arguments.list("--splits");
  for (std::string& split : splits) {
    split = unescape(split);
    with_context("--splits", [&] { check_row_key(split); });
  }
  check_table_name(call.arguments.bytes("TABLE"));
  check_schema(schema);
  call.store.create();
  call.table().create(std::move(schema), std::move(splits));
  confirm(call, "created");
}

void list(Invocation& call) {
  std::vector<Item> items;
  for (const std::string& table : call.store.client().tables()) items.push_back({table});
  call.output.items({"table"}, items);
}

void exists(Invocation& call) {
  client::Table table = call.table();
  const bool found = table.exists();
  call.output.answer({"table", "exists"}, {table.name(), found});
  if (!found) call.status = ExitStatus::absent;
}

void describe(Invocation& call) {
  const wire::TableInfo info = call.table().describe();
  const Escaping escaping = call.output.style().escaping();
  std::vector<Item> items;
  for (const Family& family : info.schema.families) {
    std::vector<std::pair<Value, Value>> types;
    types.reserve(family.types.size());
    for (const auto& [qualifier, type] : family.types) {
      types.emplace_back(Value(family.name + ':' + qualifier, escaping), type_name(type));
    }
    items.push_back({info.table, info.enabled ? "enabled" : "disabled", Value(family.name, escaping),
                     family.versions, family.ttl_seconds ? Value(*family.ttl_seconds) : Value(),
                     Value::object(types)});
  }
  call.output.items({"table", "state", "family", "versions", "ttl_seconds", "types"}, items);
}

void regions(Invocation& call) {
  const Escaping escaping = call.output.style().escaping();
  std::vector<Item> items;
  for (const wire::RegionInfo& region : call.table().describe().regions) {
    items.push_back({region.id, Value(region.range.start, escaping), Value(region.range.stop, escaping),
                     region.segments, region.segment_bytes, region.memtable_bytes});
  }
  call.output.items({"region", "start", "stop", "segments", "segment_bytes", "memtable_bytes"}, items);
}

void disable(Invocation& call) {
  call.table().set_enabled(false);
  confirm(call, "disabled");
}

void enable(Invocation& call) {
  call.table().set_enabled(true);
  confirm(call, "enabled");
}

void drop(Invocation& call) {
  call.table().drop();
  confirm(call, "dropped");
}

void truncate(Invocation& call) {
  call.table().truncate();
  confirm(call, "truncated");
}

void flush(Invocation& call) {
  call.table().flush(ProgressBar().showing("flushing"));
  confirm(call, "flushed");
}

void compact(Invocation& call) {
  call.table().compact(ProgressBar().showing("compacting"));
  confirm(call, "compacted");
}

}  // namespace

std::vector<Command> table_commands() {
  return {
      {"create",
       "Make a table, and the store if there is none",
       "people info --versions 3 --type info:age=int",
       create,
       {table_parameter, create_parameters}},
      {"list", "List the tables", "", list},
      {"exists",
       "Say whether a table exists; the exit status is 3 if not",
       "people",
       exists,
       {table_parameter}},
      {"describe", "Show a table's families and column types", "people", describe, {table_parameter}},
      {"regions", "Show a table's key ranges and their sizes", "people", regions, {table_parameter}},
      {"disable", "Refuse reads and writes of a table", "people", disable, {table_parameter}},
      {"enable", "Allow reads and writes of a table again", "people", enable, {table_parameter}},
      {"drop", "Remove a disabled table", "people", drop, {table_parameter}},
      {"truncate", "Remove every row; keep the families and regions", "people", truncate, {table_parameter}},
      {"flush", "Write a table's recent rows to segments", "people", flush, {table_parameter}},
      {"compact", "Merge each region of a table into one segment", "people", compact, {table_parameter}},
  };
}

}  // namespace rowmill::command
