#pragma once

#include "actors/cluster/task_pool.hpp"

namespace rowmill::cluster {

// Runs tasks on a limited number of a pool's threads, so that a burst of requests does not start one each.
// Keep it until the pool has stopped. Any thread may call.
class TaskQueue {
 public:
  TaskQueue(TaskPool& pool, size_t threads) : pool_(pool), spare_threads_(threads) {}

  // The task sees to its own failures.
  void post(std::function<void()> task);

 private:
  void work();

  TaskPool& pool_;
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  size_t spare_threads_;
};

}  // namespace rowmill::cluster
