#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <thread>

#include "actors/cluster/view.hpp"
#include "kernel/coordinator/etcd.hpp"

namespace rowmill::cluster {

// This node's copy of the cluster's keys in etcd, and its way to change them. Any thread may call. Whatever
// needs etcd throws `unavailable`, with the reason, while etcd is out of reach.
class Mirror final : public Coordinator {
 public:
  // Runs on the mirror's thread, and must not block.
  using Listener = std::function<void(const ViewPtr& view, std::span<const RegionId> changed)>;

  // Reads every key.
  explicit Mirror(Etcd& etcd);

  // Call before start().
  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  // Tells the listeners of the present view, and follows etcd from then on.
  void start();
  void stop();

  // The latest that this node has heard of. It never waits.
  ViewPtr view() const;
  // Waits a few seconds at most for a view that is at least that new.
  ViewPtr await(uint64_t revision) const;
  // One that has every change that was made before the call.
  ViewPtr refresh() const;

  // From view(), so it never waits.
  std::map<std::string, std::string> read(std::string_view prefix) override;
  // Returns once view() has the change, or the one that got in its way. It takes
  // Etcd::max_keys_per_transaction keys, and about a megabyte.
  bool swap(const Entries& expected, const Entries& changes) override;
  void verify() override { refresh(); }

 private:
  void take_in(Etcd::Update update);

  Etcd& etcd_;
  std::vector<Listener> listeners_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  ViewPtr view_;
  uint64_t told_revision_ = 0;  // the listeners have heard of it
  bool is_estranged_ = false;
  std::jthread follower_;
};

}  // namespace rowmill::cluster
