#include "actors/cluster/task_pool.hpp"

#include <thread>
#include <utility>

#include "actors/daemon/log.hpp"
#include "kernel/base/rowmill/error.hpp"
#include "storage/attempt.hpp"

namespace rowmill::cluster {

namespace {

constexpr std::chrono::seconds idle_life{10};

}  // namespace

void TaskPool::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (stopping_ && threads_ == 0) return;
  tasks_.push_back(std::move(task));
  if (idle_ >= tasks_.size()) return changed_.notify_one();
  std::thread([this] { work(); }).detach();
  ++threads_;
}

void TaskPool::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  ended_.wait(lock, [&] { return threads_ == 0; });
}

void TaskPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    changed_.wait_for(lock, idle_life, [&] { return stopping_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) break;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    if (const std::optional<Error> failure = storage::attempt(std::exchange(task, nullptr)))
      actors::log_warning(failure->what());
    lock.lock();
  }
  --threads_;
  ended_.notify_all();
}

}  // namespace rowmill::cluster
