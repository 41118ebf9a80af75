#include "actors/engine/call_watch.hpp"

#include <array>
#include <csignal>

#include "actors/engine/plugin_host.hpp"

namespace rowmill::engine {
namespace {

// More than a worker can have threads.
constexpr size_t max_threads = 2048;
constexpr size_t signal_stack_bytes = size_t{64} << 10;

std::array<CallWatch, max_threads> watches;
std::atomic<size_t> watch_count = 0;
thread_local CallWatch* own_watch = nullptr;

void provide_signal_stack() {
  stack_t present{};
  if (::sigaltstack(nullptr, &present) != 0 || (present.ss_flags & SS_DISABLE) == 0) return;
  thread_local Buffer memory(signal_stack_bytes);
  const stack_t stack{.ss_sp = memory.data(), .ss_size = signal_stack_bytes};
  ::sigaltstack(&stack, nullptr);
}

}  // namespace

CallWatch& CallWatch::of_this_thread() {
  if (own_watch == nullptr) {
    own_watch = &watches.at(watch_count++);
    provide_signal_stack();
  }
  return *own_watch;
}

const CallWatch* CallWatch::find_for_this_thread() { return own_watch; }

std::span<const CallWatch> CallWatch::all() {
  return {watches.data(), std::min(watch_count.load(), max_threads)};
}

rowmill_pulse& CallWatch::enter(const PluginHost& host) {
  pulse_.record = ROWMILL_NO_RECORD;
  calls_.fetch_add(1, std::memory_order_relaxed);
  is_timed_.store(host.is_timed, std::memory_order_relaxed);
  host_.store(&host, std::memory_order_release);
  return pulse_;
}

bool CallWatch::is_in_timed_call() const { return host_ != nullptr && is_timed_; }

std::string CallWatch::place() const {
  const PluginHost* host = host_;
  if (host == nullptr) return {};
  const uint32_t record = pulse_.record;
  return record != ROWMILL_NO_RECORD && host->locate ? host->locate(record) : host->activity;
}

}  // namespace rowmill::engine
