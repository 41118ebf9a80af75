#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace rowmill::cluster {

// A thread that does a round of work whenever it is woken, and at an interval. What a round throws is logged,
// unless the one before threw the same.
class Routine {
 public:
  Routine(std::chrono::milliseconds interval, std::function<void()> round)
      : interval_(interval), round_(std::move(round)) {}

  void start();
  void wake();
  // Waits for the round that is under way.
  void stop() { thread_ = {}; }

 private:
  const std::chrono::milliseconds interval_;
  const std::function<void()> round_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_woken_ = true;
  std::string last_warning_;
  std::jthread thread_;
};

}  // namespace rowmill::cluster
