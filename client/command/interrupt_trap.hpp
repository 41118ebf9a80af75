#pragma once

#include <csignal>

namespace rowmill::command {

// While it lives, Ctrl-C and SIGTERM cut a system call short and are noted, so that work can end in order.
// Another one, more than a second later, ends the program. There is one trap at a time.
class InterruptTrap {
 public:
  InterruptTrap();
  InterruptTrap(const InterruptTrap&) = delete;
  ~InterruptTrap();

  static bool sprung();

 private:
  struct sigaction on_interrupt_{};
  struct sigaction on_terminate_{};
};

}  // namespace rowmill::command
