#include "actors/cluster/pin_host.hpp"

#include "actors/cluster/copy_folder.hpp"
#include "actors/daemon/pager.hpp"

namespace rowmill::cluster {

struct PinHost::Kept {
  NodeId asker = 0;
  uint64_t incarnation = 0;
  uint64_t revision = 0;
  catalog::SnapshotPtr snapshot;  // null until it has been taken
  std::optional<actors::Pager> pager;
  std::optional<CopyFolder> unflushed;
};

PinHost::PinHost(Cluster& cluster, size_t cores)
    : cluster_(cluster), short_work_(cluster.pool(), std::max<size_t>(cores, 2)) {
  std::filesystem::remove_all(CopyFolder::parent_in(cluster.folder()));
  Peers& peers = cluster.peers();
  peers.serve<ReadAtOnce>([this](ReadAtOnce asked, const Answer& answer) {
    read_at_once(std::move(asked), [answer](const Outcome<PartPage>& outcome) {
      outcome.failure ? answer.fail(*outcome.failure) : answer.send(outcome.reply);
    });
  });
  peers.serve<KeepPin>([this](const KeepPin& asked, const Answer& answer) { keep(asked, answer); });
  peers.serve<DropPin>([this](const DropPin& asked, const Answer& answer) {
    drop(asked.id);
    answer.send(wire::Done{});
  });
  peers.serve_blocking<ReadPinned>([this](const ReadPinned& asked, NodeId /*asker*/) { return read(asked); });
  peers.serve_blocking<ShipPinned>([this](const ShipPinned& asked, NodeId /*asker*/) { return ship(asked); });
  peers.serve_blocking<CountPinned>([this](const CountPinned& asked, NodeId /*asker*/) {
    return wire::RowCount{
        actors::count_rows(find(asked.id)->snapshot, asked.scan, [](uint64_t, uint64_t) {})};
  });
  cluster.mirror().listen(
      [this](const ViewPtr& view, std::span<const RegionId> /*changed*/) { drop_orphans(*view); });
}

void PinHost::read_at_once(ReadAtOnce asked, PageCompletion done) {
  cluster_.pin(asked.pin, [this, request = std::move(asked.request), done = std::move(done)](
                              std::optional<Error> failure, catalog::SnapshotPtr snapshot) mutable {
    if (failure) return done({std::move(failure)});
    short_work_.post([request = std::move(request), done = std::move(done), snapshot = std::move(snapshot)] {
      Outcome<PartPage> outcome;
      outcome.failure = storage::attempt([&] {
        actors::Pager pager(snapshot, request);
        if (pager.read_ahead()) outcome.reply = {.cells = pager.take_page(), .is_last = true};
      });
      done(outcome);
    });
  });
}

// The entry is made at once, so that a DropPin that follows finds it.
void PinHost::keep(const KeepPin& asked, const Answer& answer) {
  const auto kept = std::make_shared<Kept>(answer.asker(), asked.incarnation, asked.pin.revision);
  {
    const std::lock_guard lock(mutex_);
    kept_[asked.id] = kept;
  }
  cluster_.pin(asked.pin,
               [this, kept, answer](const std::optional<Error>& failure, catalog::SnapshotPtr snapshot) {
                 if (failure) return answer.fail(*failure);
                 {
                   const std::lock_guard lock(mutex_);
                   kept->snapshot = std::move(snapshot);
                 }
                 answer.send(wire::Done{});
               });
}

PartPage PinHost::read(const ReadPinned& asked) {
  const std::shared_ptr<Kept> kept = find(asked.id);
  if (asked.start) kept->pager.emplace(kept->snapshot, *asked.start).prefer_whole_rows(asked.page_bytes);
  actors::Pager& pager = kept->pager.value();
  const bool is_last = pager.read_ahead();
  return {pager.take_page(), pager.ends_within_row(), is_last};
}

// Unflushed rows go by way of a file too, since they may be too many for a message.
ShippedFiles PinHost::ship(const ShipPinned& asked) {
  const std::shared_ptr<Kept> kept = find(asked.id);
  CopyFolder& unflushed = kept->unflushed.emplace(cluster_.folder());
  ShippedFiles shipped{storage::ship(*kept->snapshot, asked.range).regions};
  for (storage::ShippedRegion& region : shipped.regions) {
    for (storage::ShippedLayer& layer : region.layers) {
      if (layer.path.empty()) {
        layer.path = unflushed.new_file();
        Environment::system().create(layer.path)->append(std::exchange(layer.image, {}));
      }
      layer.path = cluster_.files().name_of(layer.path);
    }
  }
  return shipped;
}

std::shared_ptr<PinHost::Kept> PinHost::find(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.find(id);
  if (found == kept_.end() || !found->second->snapshot)
    throw Error(ErrorCode::unavailable, "the snapshot that was being read is gone");
  return found->second;
}

// Letting go of a snapshot may remove files, which is no work for the caller's thread.
void PinHost::drop(uint64_t id) {
  std::unique_lock lock(mutex_);
  auto entry = kept_.extract(id);
  lock.unlock();
  if (entry) short_work_.post([kept = std::move(entry.mapped())]() mutable { kept.reset(); });
}

void PinHost::drop_orphans(const View& view) {
  std::vector<uint64_t> orphans;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, kept] : kept_) {
      if (kept->revision <= view.revision && !view.is_up(kept->asker, kept->incarnation))
        orphans.push_back(id);
    }
  }
  for (const uint64_t id : orphans) drop(id);
}

}  // namespace rowmill::cluster
