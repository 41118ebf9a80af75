#pragma once

#include <csignal>

namespace rowmill::command {

// While it lives, Ctrl-C and SIGTERM cut a system call short and are noted, so that work can end in order.
// Another one, more than a second later, ends the program. A new trap forgets earlier signals.
class InterruptTrap {
 public:
  enum class Signals { keyboard, all };  // `keyboard` leaves SIGTERM alone

  explicit InterruptTrap(Signals signals = Signals::all);
  InterruptTrap(const InterruptTrap&) = delete;
  ~InterruptTrap();

  static bool sprung();

 private:
  struct sigaction on_interrupt_{};
  struct sigaction on_terminate_{};
};

}  // namespace rowmill::command
