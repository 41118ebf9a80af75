#pragma once

#include <map>
#include <mutex>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/read_messages.hpp"
#include "actors/cluster/task_queue.hpp"

namespace rowmill::cluster {

// Answers the requests of read_messages.hpp from this node's replicas. Any thread may call.
class PinHost {
 public:
  using PageCompletion = std::function<void(const Outcome<PartPage>&)>;

  // Make it before the cluster starts, and keep it until that has stopped.
  PinHost(Cluster& cluster, size_t cores);

  // Never waits. `done` must not block.
  void read_at_once(ReadAtOnce asked, PageCompletion done);

 private:
  struct Kept;

  void keep(const KeepPin& asked, const Answer& answer);
  PartPage read(const ReadPinned& asked);
  ShippedFiles ship(const ShipPinned& asked);
  std::shared_ptr<Kept> find(uint64_t id);
  void drop(uint64_t id);
  void drop_orphans(const View& view);

  Cluster& cluster_;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Kept>> kept_;
  TaskQueue short_work_;
};

}  // namespace rowmill::cluster
