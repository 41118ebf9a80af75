#include "client/command/interrupt_trap.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>

namespace rowmill::command {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::time_point never = Clock::time_point::max();
std::atomic<Clock::time_point> first_signal = never;

// Programs such as timeout(1) send one signal twice, so a repeat counts only after a pause.
void note_signal(int /*number*/) {
  if (first_signal.load() == never) first_signal = Clock::now();
  if (Clock::now() - first_signal.load() > std::chrono::seconds(1)) ::_exit(1);
}

}  // namespace

InterruptTrap::InterruptTrap(Signals signals) {
  first_signal = never;
  struct sigaction action{};
  action.sa_handler = note_signal;
  ::sigaction(SIGINT, &action, &on_interrupt_);
  ::sigaction(SIGTERM, signals == Signals::all ? &action : nullptr, &on_terminate_);
}

InterruptTrap::~InterruptTrap() {
  ::sigaction(SIGINT, &on_interrupt_, nullptr);
  ::sigaction(SIGTERM, &on_terminate_, nullptr);
}

bool InterruptTrap::sprung() { return first_signal.load() != never; }

}  // namespace rowmill::command
