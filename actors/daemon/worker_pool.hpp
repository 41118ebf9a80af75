#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "kernel/base/descriptor.hpp"
#include "kernel/wire/store_folder.hpp"
#include "kernel/wire/transport.hpp"

namespace rowmill::actors {

class WorkerPool;

// One worker process. Destroying it kills the process and waits until it has gone.
class WorkerProcess {
 public:
  // Both run on other threads and must not block.
  struct Listener {
    std::function<void(wire::Frame)> receive;
    std::function<void(std::string how)> ended;
  };

  WorkerProcess(WorkerPool& pool, uint64_t token);
  WorkerProcess(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // Frames wait until the process has connected.
  void send(Buffer frame);
  // Returns at once.
  void kill() const;
  // The name of the socket on which it may listen for other workers.
  std::string socket() const;

 private:
  friend class WorkerPool;
  void await_exit();

  WorkerPool& pool_;
  uint64_t token_;
  Descriptor lifeline_;
  pid_t pid_ = 0;
  // Under the pool's mutex.
  std::optional<Listener> listener_;
  std::optional<wire::Peer> peer_;
  std::vector<Buffer> unsent_;
  bool ended_ = false;
  std::thread watcher_;
};

// Starts worker processes and routes their frames. A worker serves one job, so what the job leaks or breaks
// goes with it. Any thread may call.
class WorkerPool {
 public:
  WorkerPool(const wire::StoreFolder& folder, wire::Transport& transport, size_t threads);

  // The warm worker if there is one, or else a new one. It must not outlive the pool.
  std::unique_ptr<WorkerProcess> take(WorkerProcess::Listener listener);
  // Starts a worker ahead of need, unless one is waiting.
  void warm_up();

  // Returns false if the frame is not from a worker.
  bool route(const wire::Peer& peer, const wire::Frame& frame);

 private:
  friend class WorkerProcess;

  const wire::StoreFolder& folder_;
  wire::Transport& transport_;
  size_t threads_;
  std::mutex mutex_;
  std::map<uint64_t, WorkerProcess*> by_token_;
  std::map<wire::Peer, WorkerProcess*> by_peer_;
  std::mutex warm_mutex_;
  std::unique_ptr<WorkerProcess> warm_;
};

}  // namespace rowmill::actors
