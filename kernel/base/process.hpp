#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace rowmill {

struct Launch {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  // The child's descriptors by number, each a copy of one of ours. It gets no others, and /dev/null for a
  // missing standard stream.
  std::map<int, int> descriptors;
  // Out of reach of the terminal's signals.
  bool new_session = false;
  // NAME=VALUE, used where our own environment has no NAME.
  std::vector<std::string> environment;
};

// Starts a child with default signal handling. The caller reaps it.
pid_t launch(const Launch& child);

// "exit status 3" or "signal 11 (Segmentation fault)", from a status of waitpid.
std::string describe_exit(int status);

}  // namespace rowmill
