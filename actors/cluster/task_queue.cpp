#include "actors/cluster/task_queue.hpp"

#include <utility>

#include "storage/attempt.hpp"

namespace rowmill::cluster {

void TaskQueue::post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (spare_threads_ == 0) return;
    --spare_threads_;
  }
  pool_.post([this] { work(); });
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    storage::attempt(std::exchange(task, nullptr));
    lock.lock();
  }
  ++spare_threads_;
}

}  // namespace rowmill::cluster
