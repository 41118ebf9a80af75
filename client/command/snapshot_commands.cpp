// The commands that keep, move and bring back copies of tables.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include "client/command/command.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter name_parameter[] = {{"NAME", "", "The snapshot's name", Occurs::once}};
constexpr Parameter new_table_parameter[] = {{"TABLE", "", "The new table's name", Occurs::once}};
constexpr Parameter export_parameters[] = {{"PATH", "", "A new folder", Occurs::once}};
constexpr Parameter import_parameters[] = {
    {"PATH", "", "A folder that 'snapshot export' wrote", Occurs::once},
    {"NAME", "", "Default: the name that it was exported with"},
};

void confirm(Invocation& call, const std::string& name, std::string_view result, std::string_view more = {}) {
  call.output.confirm({"snapshot", "result"}, {name, result},
                      fmt::format("{} snapshot {}{}", result, name, more));
}

void create(Invocation& call) {
  const std::string name = call.arguments.bytes("NAME");
  call.store.client().create_snapshot(call.arguments.bytes("TABLE"), name);
  confirm(call, name, "created");
}

Value moment(int64_t milliseconds) {
  Value value(milliseconds);
  value.text = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(milliseconds / 1000));
  return value;
}

void list(Invocation& call) {
  std::vector<Item> items;
  for (const wire::SnapshotInfo& info : call.store.client().snapshots()) {
    items.push_back({info.snapshot, info.table, info.taken_at == 0 ? Value() : moment(info.taken_at),
                     info.bytes, info.problem.empty() ? Value() : Value(info.problem)});
  }
  call.output.items({"snapshot", "table", "taken_at", "bytes", "problem"}, items);
}

void restore(Invocation& call) {
  const std::string name = call.arguments.bytes("NAME");
  call.store.client().restore_snapshot(name);
  confirm(call, name, "restored");
}

void clone(Invocation& call) {
  const std::string name = call.arguments.bytes("NAME");
  call.store.client().clone_snapshot(name, call.arguments.bytes("TABLE"));
  confirm(call, name, "cloned", " as table " + call.arguments.bytes("TABLE"));
}

std::string path_of(const Arguments& arguments) {
  if (arguments.text("PATH").empty()) throw UsageError("PATH is empty");
  return arguments.text("PATH");
}

void export_folder(Invocation& call) {
  const std::string name = call.arguments.bytes("NAME");
  const std::string path = path_of(call.arguments);
  call.store.client().export_snapshot(name, path);
  confirm(call, name, "exported", " to " + path);
}

void import_folder(Invocation& call) {
  const std::filesystem::path path = path_of(call.arguments);
  if (call.arguments.has("NAME")) check_snapshot_name(call.arguments.bytes("NAME"));
  if (!is_directory(path)) throw Error(ErrorCode::not_found, "no folder " + path.string());
  call.store.create();
  confirm(call, call.store.client().import_snapshot(path, call.arguments.bytes("NAME")), "imported",
          "; 'snapshot restore' or 'snapshot clone' makes a table of it");
}

void drop(Invocation& call) {
  const std::string name = call.arguments.bytes("NAME");
  call.store.client().drop_snapshot(name);
  confirm(call, name, "dropped");
}

}  // namespace

std::vector<Command> snapshot_commands() {
  return {
      {"snapshot create",
       "Keep a table as it is now",
       "people monday",
       create,
       {table_parameter, name_parameter}},
      {"snapshot list", "List the snapshots", "", list},
      {"snapshot restore", "Put a snapshot's table back as it was", "monday", restore, {name_parameter}},
      {"snapshot clone",
       "Make a new table from a snapshot",
       "monday people_copy",
       clone,
       {name_parameter, new_table_parameter}},
      {"snapshot export",
       "Copy a snapshot to a folder, as a backup",
       "monday backups/monday",
       export_folder,
       {name_parameter, export_parameters}},
      {"snapshot import",
       "Take in an exported snapshot; makes the store if there is none",
       "backups/monday",
       import_folder,
       {import_parameters}},
      {"snapshot drop", "Remove a snapshot", "monday", drop, {name_parameter}},
  };
}

}  // namespace rowmill::command
