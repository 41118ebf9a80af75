#include "storage/background.hpp"

#include <chrono>
#include <utility>

namespace rowmill::storage {

Background::Background(Round round) : round_(std::move(round)), thread_([this] { run(); }) {}

void Background::submit(Request request) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    request.done(Error(ErrorCode::unavailable, "the store is closing"));
    return;
  }
  requests_.push_back(std::move(request));
  changed_.notify_one();
}

void Background::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

bool Background::has_requests() const {
  const std::lock_guard lock(mutex_);
  return !requests_.empty();
}

void Background::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Background::run() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(1),
                      [&] { return woken_ || stopping_ || !requests_.empty(); });
    if (stopping_ && requests_.empty()) return;
    woken_ = false;
    const std::vector<Request> requests = std::exchange(requests_, {});
    lock.unlock();
    round_(requests);
  }
}

}  // namespace rowmill::storage
