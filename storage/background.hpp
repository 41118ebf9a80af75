#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/attempt.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// A thread that does a round of work whenever it is asked or woken, and once a second.
class Background {
 public:
  struct Request {
    RegionId region = 0;
    Completion done;
    bool only_visible = false;  // of a compaction; see Rewrite
  };
  // Completes every request, and throws nothing.
  using Round = std::function<void(const std::vector<Request>&)>;

  explicit Background(Round round);
  ~Background() { stop(); }

  void submit(Request request);
  void wake();
  bool has_requests() const;
  // Waits for the requests that have been submitted. Later ones fail.
  void stop();

 private:
  void run();

  const Round round_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Request> requests_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rowmill::storage
