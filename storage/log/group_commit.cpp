#include "storage/log/group_commit.hpp"

namespace rowmill::storage {
namespace {

// Past this a sync costs little beside the work, and a larger group only delays its first writes.
constexpr size_t full_group_bytes = size_t{4} << 20;

}  // namespace

GroupCommit::GroupCommit(LogWriter& log, Hooks hooks)
    : log_(log), hooks_(std::move(hooks)), thread_([this] { run(); }) {}

GroupCommit::~GroupCommit() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void GroupCommit::submit(Change change) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(change));
    if (gatherers_ > 0) return;
  }
  wake_.notify_one();
}

void GroupCommit::together(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  ++gatherers_;
  lock.unlock();
  const std::optional<Error> failure = attempt(work);
  lock.lock();
  --gatherers_;
  const bool has_work = !queue_.empty();
  lock.unlock();
  if (has_work) wake_.notify_one();
  if (failure) throw Error(*failure);
}

void GroupCommit::run() {
  std::deque<Change> changes;
  while (true) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return ending_ || !queue_.empty(); });
      if (queue_.empty()) return;
      changes.swap(queue_);
    }
    while (!changes.empty()) commit_group(changes);
  }
}

void GroupCommit::commit_group(std::deque<Change>& changes) {
  const bool of_writes = changes.front().is_write;
  const std::optional<Error> refusal = of_writes ? attempt(hooks_.admit) : std::nullopt;
  records_.clear();
  do {
    Change change = std::move(changes.front());
    changes.pop_front();
    const size_t size_before = records_.size();
    bool waits = false;
    const std::optional<Error> failure = refusal ? refusal : attempt([&] { waits = change.build(records_); });
    if (waits) {
      waiting_.push_back(std::move(change.done));
    } else {
      records_.resize(size_before);
      change.done(failure);
    }
  } while (of_writes && !changes.empty() && changes.front().is_write && records_.size() < full_group_bytes);

  std::optional<Error> failure;
  if (!records_.empty()) {
    LogOffset offset = 0;
    failure = attempt([&] { offset = log_.append(records_.view()); });
    // Memory that has fallen behind the log must not be served: an exception here ends the process.
    if (!failure) hooks_.apply(offset, records_.view());
  }
  hooks_.ended();
  for (const Completion& done : waiting_) done(failure);
  waiting_.clear();
  if (records_.size() > 2 * full_group_bytes) records_ = Buffer();
}

}  // namespace rowmill::storage
