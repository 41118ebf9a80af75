// The table of commands. Nothing in it knows how a line is read, or how many lines share a Store.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "client/command/arguments.hpp"
#include "client/command/output.hpp"
#include "client/command/store.hpp"

namespace rowmill::command {

enum class ExitStatus { done = 0, failed = 1, malformed = 2, absent = 3 };

enum class Occurs {
  optional,     // at most once
  once,         // exactly
  repeated,     // any number of times
  one_or_more,  // also several words after one option
};

struct Parameter {
  std::string_view name;   // an option if it starts with '-'
  std::string_view value;  // what help calls an option's value; empty for a switch
  std::string_view help;
  Occurs occurs = Occurs::optional;
};

// One run of a command. It checks its arguments before it reaches for the store.
struct Invocation {
  const Arguments& arguments;
  Store& store;
  Output& output;
  ExitStatus status = ExitStatus::done;

  client::Table table() const { return store.client().table(arguments.bytes("TABLE")); }
};

struct Command {
  std::string_view name;  // one word, or a group's and its own
  std::string_view summary;
  std::string_view example;  // its arguments
  void (*run)(Invocation&);
  std::vector<std::span<const Parameter>> parameters;
  bool takes_over = false;  // it executes another program, so the shell cannot run it
};

inline constexpr Parameter table_parameter[] = {{"TABLE", "", "The table's name", Occurs::once}};

// What parse_scan reads.
inline constexpr Parameter scan_options[] = {
    {"--start", "ROW", "The first row"},
    {"--stop", "ROW", "The row to stop before"},
    {"--prefix", "P", "Only rows that start with P"},
    {"--columns", "F[:Q],...", "Only these families and columns", Occurs::repeated},
    {"--filter", "EXPR", "Only what passes, in HBase's filter language", Occurs::repeated},
    {"--versions", "N", "Up to N versions of each column (default 1)"},
    {"--time-range", "MIN,MAX", "Only timestamps from MIN up to, but not including, MAX"},
};

std::vector<Command> table_commands();
std::vector<Command> row_commands();
std::vector<Command> snapshot_commands();
std::vector<Command> exchange_commands();
std::vector<Command> job_commands();
std::vector<Command> plugin_commands();
std::vector<Command> node_commands();
std::vector<Command> status_commands();
std::vector<Command> key_commands();

}  // namespace rowmill::command
