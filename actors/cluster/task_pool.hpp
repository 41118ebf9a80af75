#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace rowmill::cluster {

// Threads for work that waits. There are as many as there are tasks, so tasks may wait for each other. Any
// thread may call.
class TaskPool {
 public:
  TaskPool() = default;
  TaskPool(const TaskPool&) = delete;
  ~TaskPool() { stop(); }

  // What the task throws is logged.
  void post(std::function<void()> task);
  // Waits for the tasks, and those that they post. Later ones are dropped.
  void stop();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable ended_;
  std::deque<std::function<void()>> tasks_;
  size_t threads_ = 0;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace rowmill::cluster
