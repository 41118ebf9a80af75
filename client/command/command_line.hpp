#pragma once

#include <string>
#include <vector>

#include "client/command/command.hpp"

namespace rowmill::command {

struct CommandLine {
  const Command* command = nullptr;  // null if the line asks only for `answer`
  Arguments arguments;
  std::string answer;  // the help or the version
};

const std::vector<Command>& commands();
// The options of every command.
std::span<const Parameter> global_parameters();
bool names_the_store(std::string_view option);
// The words that give those options again.
std::vector<std::string> spell_options(const Arguments& arguments, bool with_store);

// `words` are those after the program's name. Throws UsageError.
CommandLine parse_command_line(std::vector<std::string> words);

// Parses and runs one line, and reports any failure on standard error. The line sets `store` from its flags,
// unless a shell has set it.
ExitStatus execute(std::vector<std::string> words, std::optional<Store>& store);

}  // namespace rowmill::command
