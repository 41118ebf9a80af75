#include "actors/daemon/worker_pool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "actors/job_messages.hpp"
#include "kernel/base/installation.hpp"
#include "kernel/base/process.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::actors {
namespace {

// A worker churns through large buffers and lives for one job, so its heap takes huge pages and never
// shrinks.
constexpr std::string_view heap_settings =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.top_pad=0x1000000:"
    "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x4000000000";

}  // namespace

WorkerProcess::WorkerProcess(WorkerPool& pool, uint64_t token) : pool_(pool), token_(token) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno("cannot start a worker");
  const Descriptor workers_end(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const std::lock_guard lock(pool_.mutex_);
  pid_ = launch({.program = worker_program(),
                 .arguments = {pool_.folder_.path(), std::to_string(token_), std::to_string(pool_.threads_)},
                 .descriptors = {{STDOUT_FILENO, STDERR_FILENO},
                                 {STDERR_FILENO, STDERR_FILENO},
                                 {3, workers_end.get()}},
                 .new_session = true,
                 .environment = {std::string(heap_settings)}});
  watcher_ = std::thread([this] { await_exit(); });
  pool_.by_token_[token_] = this;
}

WorkerProcess::~WorkerProcess() {
  {
    const std::lock_guard lock(pool_.mutex_);
    listener_.reset();
    pool_.by_token_.erase(token_);
    if (peer_) pool_.by_peer_.erase(*peer_);
  }
  kill();
  watcher_.join();
  ::waitpid(pid_, nullptr, 0);
  std::error_code ignored;
  std::filesystem::remove(pool_.folder_.run_folder() / (socket() + ".sock"), ignored);
}

void WorkerProcess::send(Buffer frame) {
  const std::lock_guard lock(pool_.mutex_);
  if (peer_) return pool_.transport_.send(*peer_, std::move(frame));
  unsent_.push_back(std::move(frame));
}

// The worker leads a process group, so whatever its job started goes too.
void WorkerProcess::kill() const { ::kill(-pid_, SIGKILL); }

std::string WorkerProcess::socket() const { return fmt::format("worker-{}", pid_); }

// Leaves the process unreaped, so that its id stays safe to signal.
void WorkerProcess::await_exit() {
  siginfo_t exit{};
  TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(pid_), &exit, WEXITED | WNOWAIT));
  const int status =
      exit.si_code == CLD_EXITED ? W_EXITCODE(exit.si_status, 0) : W_EXITCODE(0, exit.si_status);
  const std::lock_guard lock(pool_.mutex_);
  ended_ = true;
  if (listener_) listener_->ended(describe_exit(status));
}

WorkerPool::WorkerPool(const wire::StoreFolder& folder, wire::Transport& transport, size_t threads)
    : folder_(folder), transport_(transport), threads_(threads) {}

std::unique_ptr<WorkerProcess> WorkerPool::take(WorkerProcess::Listener listener) {
  std::unique_ptr<WorkerProcess> worker;
  {
    const std::lock_guard lock(warm_mutex_);
    worker = std::move(warm_);
  }
  for (bool is_new = false;; is_new = true) {
    if (worker) {
      const std::lock_guard lock(mutex_);
      if (!worker->ended_) {
        worker->listener_ = std::move(listener);
        return worker;
      }
    }
    if (is_new) throw Error(ErrorCode::failed, "a worker ended as soon as it started; see the daemon's log");
    worker = std::make_unique<WorkerProcess>(*this, random_id());
  }
}

void WorkerPool::warm_up() {
  const std::lock_guard lock(warm_mutex_);
  if (!warm_) warm_ = std::make_unique<WorkerProcess>(*this, random_id());
}

bool WorkerPool::route(const wire::Peer& peer, const wire::Frame& frame) {
  const std::lock_guard lock(mutex_);
  if (const auto known = by_peer_.find(peer); known != by_peer_.end()) {
    if (known->second->listener_) known->second->listener_->receive(frame);
    return true;
  }
  if (!frame.is<WorkerReady>()) return false;
  const auto expected = by_token_.find(frame.as<WorkerReady>().token);
  if (expected == by_token_.end() || expected->second->peer_) return true;
  WorkerProcess& worker = *expected->second;
  worker.peer_ = peer;
  by_peer_[peer] = &worker;
  for (Buffer& waiting : std::exchange(worker.unsent_, {})) transport_.send(peer, std::move(waiting));
  return true;
}

}  // namespace rowmill::actors
