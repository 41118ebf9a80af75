#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/read_messages.hpp"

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
  void queue_short_read(std::function<void()> read);
  void do_short_reads();

  Cluster& cluster_;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Kept>> kept_;
  std::deque<std::function<void()>> short_reads_;
  size_t spare_readers_;  // so that a burst of gets does not start a thread each
};

}  // namespace rowmill::cluster
