#include "actors/cluster/remote_pin.hpp"

#include <fmt/format.h>

#include "kernel/base/cell_page.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::cluster {

RemotePin::RemotePin(Cluster& cluster, NodeId node, const Pin& pin)
    : cluster_(cluster),
      node_(node),
      id_(random_id()),
      taken_(cluster.peers().send(node, KeepPin{id_, cluster.incarnation(), pin})) {}

// A node that has missed the message and is still up would keep the snapshot's files for good.
RemotePin::~RemotePin() {
  const auto insist = [&cluster = cluster_, node = node_, id = id_] {
    storage::attempt([&] {
      cluster.persist([&](const ViewPtr& view) {
        if (view->is_up(node)) cluster.peers().ask(node, DropPin{id});
      });
    });
  };
  storage::attempt([&] {
    cluster_.peers().call(node_, DropPin{id_}, [&pool = cluster_.pool(), insist](const auto& outcome) {
      if (outcome.failure) pool.post(insist);
    });
  });
}

NodeId primary_of(const View& view, const catalog::Table& table, RegionId region) {
  const Placement* placement = view.placement(region);
  if (placement != nullptr && view.is_up(placement->set.primary)) return placement->set.primary;
  throw Error(ErrorCode::unavailable,
              fmt::format("region {} of {} has no primary that is up; `rowmill status` shows the nodes",
                          region, table.title()));
}

std::map<NodeId, RemotePinPtr> pin_primaries(Cluster& cluster, const View& view, const catalog::Table& table,
                                             std::span<const RegionId> regions) {
  std::map<NodeId, std::vector<RegionId>> shares;
  for (const RegionId region : regions) shares[primary_of(view, table, region)].push_back(region);
  std::map<NodeId, RemotePinPtr> pins;
  for (auto& [node, share] : shares)
    pins[node] = std::make_shared<RemotePin>(cluster, node, pin_of(view, table, std::move(share)));
  for (const auto& [node, pin] : pins) pin->await();
  return pins;
}

Cursor::Cursor(RemotePinPtr pin, wire::Scan request, size_t page_bytes)
    : pin_(std::move(pin)),
      coming_(pin_->send(ReadPinned{.start = std::move(request), .page_bytes = page_bytes})) {}

std::vector<Batch> Cursor::next() {
  std::vector<Batch> pages;
  while (!ended()) {
    Outcome<PartPage> outcome = succeeded(coming_);
    PartPage& page = outcome.reply;
    if (!page.is_last) coming_ = pin_->send(ReadPinned{});
    if (page.cells.rows != 0) {
      check_cell_page(page.cells);
      page.cells.owner = std::move(outcome.owner);
      pages.push_back(std::move(page.cells));
    }
    if (!page.ends_within_row) break;
  }
  return pages;
}

}  // namespace rowmill::cluster
