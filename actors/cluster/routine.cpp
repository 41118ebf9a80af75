#include "actors/cluster/routine.hpp"

#include <utility>

#include "actors/daemon/log.hpp"
#include "storage/attempt.hpp"

namespace rowmill::cluster {

void Routine::start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (true) {
      {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, stop, interval_, [&] { return std::exchange(is_woken_, false); });
      }
      if (stop.stop_requested()) return;
      const std::optional<Error> failure = storage::attempt(round_);
      const std::string warning = failure ? failure->what() : "";
      if (std::exchange(last_warning_, warning) != warning && failure) actors::log_warning(warning);
    }
  });
}

void Routine::wake() {
  const std::lock_guard lock(mutex_);
  is_woken_ = true;
  changed_.notify_one();
}

}  // namespace rowmill::cluster
