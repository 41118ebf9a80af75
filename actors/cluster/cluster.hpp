#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "actors/cluster/file_exchange.hpp"
#include "actors/cluster/pin.hpp"
#include "kernel/config/config.hpp"
#include "storage/store.hpp"

namespace rowmill::cluster {

class Writes;

// This node's part in a cluster. Any thread may call.
class Cluster {
 public:
  // Waits for etcd, and binds the port for peers. `folder` is the store's.
  Cluster(const Config& config, const std::filesystem::path& folder, storage::Store& store);
  ~Cluster();

  // Joins. Add handlers to peers() and listeners to mirror() before.
  void start();
  // Hands this node's regions to others, within a few seconds. It still passes requests on.
  void hand_over();
  // Leaves. Whatever waits for another node or etcd fails, and no handler, listener or task runs after it
  // returns.
  void stop();

  NodeId self() const;
  uint64_t incarnation() const;
  const wire::KeyPair& keys() const;
  const std::filesystem::path& folder() const;
  storage::Store& store();
  Mirror& mirror();
  Peers& peers();
  TaskPool& pool();
  const FileExchange& files() const;
  catalog::Catalog& catalog();
  Writes& writes();

  // Why this node is out of touch with etcd, if it is. Its view may then be old.
  std::optional<Error> trouble() const;
  bool is_stopped() const;

  // Takes a snapshot of regions of which this node has a replica in sync. It holds every write that was
  // acknowledged before the call, and none that could still be lost. On a primary that costs no message; on a
  // backup, one round trip. It waits a second or so for a region to become ready, and fails as `unavailable`
  // if the caller should try again with a newer view. It never blocks, and `done` may run within the call.
  void pin(const Pin& wanted, PinCompletion done);
  // The same, waiting.
  catalog::SnapshotPtr pin(const Pin& wanted);

  // Runs `work` with the latest view, and again for as long as it throws `unavailable` and there is hope. The
  // last error says why not: as `unavailable` if another node may do better, and else as `failed`.
  void persist(const std::function<void(const ViewPtr&)>& work);
  // Makes a change of the coordinator's known: returns once every node that answers has a view as new as
  // ours.
  void spread_view();

 private:
  class Base;
  class Parts;
  std::unique_ptr<Base> base_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace rowmill::cluster
