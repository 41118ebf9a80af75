#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <rowmill/error.hpp>

namespace rowmill::cluster {

// Whether this node's disk has lately refused a change, so that it should leave its regions to others. Any
// thread may call.
class DiskWatch {
 public:
  // Of how a change of the store ended.
  void hear(const std::optional<Error>& failure) {
    if (failure && failure->code() == ErrorCode::failed) well_from_ = Clock::now() + std::chrono::seconds(5);
  }
  bool is_failing() const { return Clock::now() < well_from_.load(); }

 private:
  using Clock = std::chrono::steady_clock;

  std::atomic<Clock::time_point> well_from_;
};

}  // namespace rowmill::cluster
