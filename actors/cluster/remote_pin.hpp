// The reader's side of read_messages.hpp. Whatever waits here throws `unavailable` if its node is lost.
#pragma once

#include <future>
#include <map>
#include <span>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/read_messages.hpp"

namespace rowmill::cluster {

// Waits, and throws the failure.
template <class Reply>
Outcome<Reply> succeeded(std::future<Outcome<Reply>>& coming) {
  Outcome<Reply> outcome = coming.get();
  if (outcome.failure) throw Error(*outcome.failure);
  return outcome;
}

// A snapshot that a node, which may be this one, keeps for as long as this object lives.
class RemotePin {
 public:
  // Asks for it, and returns.
  RemotePin(Cluster& cluster, NodeId node, const Pin& pin);
  RemotePin(const RemotePin&) = delete;
  ~RemotePin();

  // Call it once, before send().
  void await() { succeeded(taken_); }

  template <class Request>
  std::future<Outcome<typename Request::Reply>> send(Request request) const {
    request.id = id_;
    return cluster_.peers().send(node_, request);
  }

 private:
  Cluster& cluster_;
  NodeId node_;
  uint64_t id_;
  std::future<Outcome<wire::Done>> taken_;
};

using RemotePinPtr = std::shared_ptr<RemotePin>;

// Throws `unavailable` if the region has none that is up.
NodeId primary_of(const View& view, const catalog::Table& table, RegionId region);

inline Pin pin_of(const View& view, const catalog::Table& table, std::vector<RegionId> regions) {
  return {view.revision, table.id, table.version, std::move(regions)};
}

// Pins regions, which are in key order, on their primaries, all at once.
std::map<NodeId, RemotePinPtr> pin_primaries(Cluster& cluster, const View& view, const catalog::Table& table,
                                             std::span<const RegionId> regions);

// One scan of a pin. The next page is on its way while the caller handles the last.
class Cursor {
 public:
  Cursor(RemotePinPtr pin, wire::Scan request, size_t page_bytes);

  bool ended() const { return !coming_.valid(); }
  // Pages that hold whole rows, and of which none is empty. There may be none before the end.
  std::vector<Batch> next();

 private:
  RemotePinPtr pin_;
  std::future<Outcome<PartPage>> coming_;
};

}  // namespace rowmill::cluster
