#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "client/library/client.hpp"

namespace rowmill::command {

// One line on standard error, if that is a terminal and the work has lasted long enough to be waited for.
// It is wiped when the bar ends.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::string_view activity, uint64_t done, uint64_t total);
  client::Progress showing(std::string_view activity);

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  bool on_terminal_;
  std::string shown_;
};

}  // namespace rowmill::command
