#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "client/command/command_line.hpp"

namespace {

// A closed standard stream would be the next file that is opened. What takes its place here refuses every
// use.
void plug_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

int main(int count, char** words) {
  plug_closed_streams();
  // A reader that leaves early must not keep us from taking leave of the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::optional<rowmill::command::Store> store;
  return static_cast<int>(rowmill::command::execute({words + 1, words + count}, store));
}
