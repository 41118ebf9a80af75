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
};
constexpr Parameter alter_parameters[] = {
    {"FAMILY", "", "The families to change, or to add; default: all", Occurs::repeated},
    {"--drop", "FAMILY", "Remove this family and its cells", Occurs::repeated},
    {"--versions", "N", "Keep N versions of each column"},
    {"--ttl", "SECONDS|forever", "Let cells expire this long after their timestamp"},
};
constexpr Parameter list_options[] = {
    {"--namespace", "NS", "Only its tables; a name with no ':' is in default"}};
constexpr Parameter split_parameters[] = {
    {"ROW", "", "The first row of the new region; default: split each region in its middle"}};
constexpr Parameter family_options[] = {
    {"--min-versions", "N", "Keep N versions of each column even once they have expired"},
    {"--type", "F:Q=TYPE", "A column's type: string, bool, short, int, long, float or double",
     Occurs::repeated},
};

void confirm(Invocation& call, std::string_view result) {
  const std::string table = call.arguments.bytes("TABLE");
  call.output.confirm({"table", "result"}, {table, result}, fmt::format("{} table {}", result, table));
}

// The settings among the options, for each of `families`; and the types, which may also name a family of
// `present`.
SchemaChange parse_change(const Arguments& arguments, const std::vector<std::string>& families,
                          const Schema& present, std::optional<uint32_t> ttl_seconds) {
  const FamilyChange settings{.versions = arguments.number<uint32_t>("--versions", 1),
                              .min_versions = arguments.number<uint32_t>("--min-versions", 0),
                              .ttl_seconds = ttl_seconds};
  SchemaChange change;
  for (const std::string& name : families) change.families.emplace_back(settings).name = name;
  for (const std::string& word : arguments.all("--type")) {
    const TypedColumn column = parse_typed_column(word);
    auto family = std::ranges::find(change.families, column.family, &FamilyChange::name);
    if (family == change.families.end()) {
      if (present.find(column.family) == nullptr)
        throw UsageError(fmt::format("--type {} names a family that the table does not have", word));
      family = change.families.insert(family, {.name = column.family});
    }
    if (family->types.emplace(column.qualifier, column.type).first->second != column.type) {
      throw UsageError(fmt::format("--type {} contradicts an earlier --type", word));
    }
  }
  return change;
}

std::vector<std::string> unescaped(std::vector<std::string> words) {
  for (std::string& word : words) word = unescape(word);
  return words;
}

void create(Invocation& call) {
  const Arguments& arguments = call.arguments;
  Schema schema =
      parse_change(arguments, unescaped(arguments.all("FAMILY")), {}, arguments.number<uint32_t>("--ttl", 1))
          .applied_to({});
  std::vector<std::string> splits = unescaped(arguments.list("--splits"));
  with_context("--splits", [&] { std::ranges::for_each(splits, check_row_key); });
  check_table_name(arguments.bytes("TABLE"));
  call.store.create();
  call.table().create(std::move(schema), std::move(splits));
  confirm(call, "created");
}

void alter(Invocation& call) {
  const Arguments& arguments = call.arguments;
  const bool has_settings =
      arguments.has("--versions") || arguments.has("--min-versions") || arguments.has("--ttl");
  if (!has_settings && !arguments.has("FAMILY") && !arguments.has("--type") && !arguments.has("--drop")) {
    throw UsageError("name a family to add, or something to change");
  }
  const std::optional<uint32_t> ttl_seconds =
      arguments.text("--ttl") == "forever" ? 0 : arguments.number<uint32_t>("--ttl", 1);
  const std::vector<std::string> dropped = unescaped(arguments.all("--drop"));
  std::vector<std::string> families = unescaped(arguments.all("FAMILY"));

  client::Table table = call.table();
  const Schema present = table.describe().schema;
  if (families.empty() && has_settings) {
    for (const Family& family : present.families) {
      if (std::ranges::count(dropped, family.name) == 0) families.push_back(family.name);
    }
  }
  SchemaChange change = parse_change(arguments, families, present, ttl_seconds);
  change.dropped_families = dropped;
  table.alter(std::move(change));
  for (const std::string& family : families) {
    if (present.find(family) == nullptr) tell("added family " + escape(family));
  }
  confirm(call, "altered");
}

void split(Invocation& call) {
  call.table().split(call.arguments.has("ROW") ? std::optional(call.arguments.bytes("ROW")) : std::nullopt);
  confirm(call, "split");
}

void list(Invocation& call) {
  std::vector<Item> items;
  for (const std::string& table : call.store.client().tables()) {
    if (!call.arguments.has("--namespace") || namespace_of(table) == call.arguments.bytes("--namespace"))
      items.push_back({table});
  }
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
                     family.versions, family.min_versions,
                     family.ttl_seconds ? Value(*family.ttl_seconds) : Value(), Value::object(types)});
  }
  call.output.items({"table", "state", "family", "versions", "min_versions", "ttl_seconds", "types"}, items);
}

void regions(Invocation& call) {
  const Escaping escaping = call.output.style().escaping();
  const std::vector<wire::RegionInfo> regions = call.table().describe().regions;
  const bool in_cluster = !regions.front().replicas.empty();
  const auto list = [](const std::vector<std::string>& nodes) {
    return Value::list({nodes.begin(), nodes.end()});
  };
  std::vector<Item> items;
  for (const wire::RegionInfo& region : regions) {
    Item& item = items.emplace_back(Item{region.id, Value(region.range.start, escaping),
                                         Value(region.range.stop, escaping), region.segments,
                                         region.segment_bytes, region.memtable_bytes});
    if (in_cluster) item.insert(item.end(), {region.primary, list(region.in_sync), list(region.replicas)});
  }
  std::vector<std::string_view> names{"region",   "start",         "stop",
                                      "segments", "segment_bytes", "memtable_bytes"};
  if (in_cluster) names.insert(names.end(), {"primary", "in_sync", "replicas"});
  call.output.items(names, items);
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
       {table_parameter, create_parameters, family_options}},
      {"alter",
       "Add, change or drop a table's families",
       "people info --versions 5 --ttl forever",
       alter,
       {table_parameter, alter_parameters, family_options}},
      {"list", "List the tables", "--namespace sales", list, {list_options}},
      {"exists",
       "Say whether a table exists; the exit status is 3 if not",
       "people",
       exists,
       {table_parameter}},
      {"describe", "Show a table's families and column types", "people", describe, {table_parameter}},
      {"regions",
       "Show a table's key ranges, their sizes and their nodes",
       "people",
       regions,
       {table_parameter}},
      {"split", "Split a table's regions", "people m", split, {table_parameter, split_parameters}},
      {"disable", "Refuse reads and writes of a table", "people", disable, {table_parameter}},
      {"enable", "Allow reads and writes of a table again", "people", enable, {table_parameter}},
      {"drop", "Remove a disabled table", "people", drop, {table_parameter}},
      {"truncate", "Remove every row; keep the families and regions", "people", truncate, {table_parameter}},
      {"flush", "Write a table's recent rows to segments", "people", flush, {table_parameter}},
      {"compact", "Merge each region of a table into one segment", "people", compact, {table_parameter}},
  };
}

}  // namespace rowmill::command
