#pragma once

#include <rowmill/buffer.hpp>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/attempt.hpp"
#include "storage/log/log_writer.hpp"

namespace rowmill::storage {

// The one thread that changes regions. It takes the changes that queued up during the last sync, has each
// write its records, syncs them as one group, applies them and only then acknowledges them.
class GroupCommit {
 public:
  struct Change {
    // Appends the change's records, if any, to the group's. If it throws, the change fails alone. It returns
    // false if it has succeeded whatever becomes of the group.
    std::function<bool(Buffer& records)> build;
    Completion done;
    // Writes share a group. Any other change has one to itself, and so sees all earlier ones applied.
    bool is_write = false;
  };

  struct Hooks {
    // Comes before each group of writes. It may wait, and if it throws, the queued writes fail.
    std::function<void()> admit;
    GroupVisitor apply;
    // Comes after each group, whatever became of it, and before it is acknowledged.
    std::function<void()> ended;
  };

  GroupCommit(LogWriter& log, Hooks hooks);
  // Carries out what is queued.
  ~GroupCommit();

  void submit(Change change);
  // Changes that `work` submits do not wake the thread until it ends, so they share a sync. It must not wait.
  void together(const std::function<void()>& work);

 private:
  void run();
  void commit_group(std::deque<Change>& changes);

  LogWriter& log_;
  const Hooks hooks_;
  Buffer records_;
  std::vector<Completion> waiting_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Change> queue_;
  size_t gatherers_ = 0;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace rowmill::storage
