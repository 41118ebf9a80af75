#pragma once

#include <rowmill/abi.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>

namespace rowmill::engine {

class PluginHost;

// One thread's calls to plugins, as another thread can follow them: to tell that one hangs, and on which
// record one has hung or crashed. It lasts as long as the process.
class alignas(64) CallWatch {
 public:
  // It changes while the thread makes progress.
  using Position = std::tuple<uint64_t, uint32_t, uint32_t, uint32_t>;

  // The first call on a thread also gives it a stack for signal handlers, so that an overflow can be
  // reported.
  static CallWatch& of_this_thread();
  // Null if the thread has called no plugin. Safe in a signal handler.
  static const CallWatch* find_for_this_thread();
  static std::span<const CallWatch> all();

  rowmill_pulse& enter(const PluginHost& host);
  void leave() { host_.store(nullptr, std::memory_order_release); }

  bool is_in_timed_call() const;
  Position position() const {
    return {calls_.load(std::memory_order_relaxed), pulse_.record, pulse_.value, pulse_.beat};
  }
  // Where the call is, in words; empty between calls. Its thread must have stopped there for good.
  std::string place() const;

 private:
  std::atomic<const PluginHost*> host_ = nullptr;
  std::atomic<bool> is_timed_ = false;
  std::atomic<uint64_t> calls_ = 0;
  rowmill_pulse pulse_{};
};

}  // namespace rowmill::engine
