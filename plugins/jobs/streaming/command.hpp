#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace streaming {

// A program and its arguments. No shell ever sees them.
struct Command {
  // Splits `line` at white space, with a shell's quotes and backslashes but none of its expansions, and finds
  // the program. Throws if the line is malformed or the program cannot be run.
  Command(std::string_view role, std::string_view line);

  std::string title;  // such as "the mapper 'wc -l'"
  std::string program;
  std::vector<std::string> words;
};

}  // namespace streaming
