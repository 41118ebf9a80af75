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

// `words` are those after the program's name. Throws UsageError.
CommandLine parse_command_line(std::vector<std::string> words);

// Parses and runs one line, and reports any failure on standard error. The first line that needs a store
// sets `store` from its flags, and later lines share it.
ExitStatus execute(std::vector<std::string> words, std::optional<Store>& store);

}  // namespace rowmill::command
