#include "actors/cluster/primaries.hpp"

#include <fmt/format.h>

#include "actors/cluster/gather.hpp"
#include "actors/cluster/patience.hpp"
#include "actors/daemon/log.hpp"
#include "storage/region_changes.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;
using Health = storage::Primary::Surroundings::Health;

constexpr auto tick_interval = 10ms;
constexpr auto full_tick_interval = 200ms;
constexpr auto view_patience = 2s;
constexpr size_t frame_bytes = size_t{1} << 20;
constexpr size_t most_copies = 4;

storage::Completion answering(const Answer& answer) {
  return [answer](const std::optional<Error>& failure) {
    failure ? answer.fail(*failure) : answer.send(wire::Done{});
  };
}

template <class Parts>
std::vector<RegionId> regions_of(const Parts& parts) {
  std::vector<RegionId> regions;
  regions.reserve(parts.size());
  for (const auto& part : parts) regions.push_back(part.region);
  return regions;
}

Error not_led_here(RegionId region) {
  return {ErrorCode::unavailable, fmt::format("region {} has moved", region)};
}

}  // namespace

// Holds the lock. As it ends, the regions that were stirred take a step; then it unlocks, and does what they
// deferred.
class Primaries::Turn {
 public:
  explicit Turn(Primaries& owner) : owner_(owner), lock_(owner.mutex_) {}
  Turn(const Turn&) = delete;

  ~Turn() {  // NOLINT(bugprone-exception-escape): regions in an unknown state must not be served
    for (const RegionId id : std::exchange(owner_.stirred_, {})) {
      const auto region = owner_.regions_.find(id);
      if (region != owner_.regions_.end() && region->second->step()) owner_.restless_.insert(id);
    }
    const std::vector<std::function<void()>> deferred = std::exchange(owner_.deferred_, {});
    std::optional<std::deque<Consignment>> consignments;
    if (!owner_.consignments_.empty()) consignments = std::exchange(owner_.consignments_, {});
    lock_.unlock();
    if (consignments)
      std::ranges::for_each(*consignments, [&](const Consignment& each) { owner_.send(each); });
    for (const auto& work : deferred) {
      if (const std::optional<Error> failure = storage::attempt(work)) actors::log_warning(failure->what());
    }
  }

 private:
  Primaries& owner_;
  std::unique_lock<std::mutex> lock_;
};

Primaries::Primaries(Cluster& cluster, Claims& claims, SegmentSupply& supply, DiskWatch& disk)
    : cluster_(cluster),
      peers_(cluster.peers()),
      claims_(claims),
      supply_(supply),
      disk_(disk),
      ticker_(tick_interval, [this] { tick(); }),
      proposer_(full_tick_interval, [this] { make_proposals(); }) {
  cluster.mirror().listen(
      [this](const ViewPtr& latest, std::span<const RegionId> changed) { follow(latest, changed); });
  cluster.store().replicas().tails().listen([this](std::span<const RegionId> grown) {
    const Turn turn(*this);
    stirred_.assign(grown.begin(), grown.end());
  });
  serve_requests();
}

void Primaries::start() {
  ticker_.start();
  proposer_.start();
}

void Primaries::stop() {
  ticker_.stop();
  proposer_.stop();
  const Turn turn(*this);
  is_stopped_ = true;
  const Error reason(ErrorCode::unavailable, "the node is shutting down");
  for (const auto& [id, region] : std::exchange(regions_, {})) region->end(reason);
  for (const Early& request : std::exchange(early_, {})) request.go(reason);
}

void Primaries::write(Forward request, std::function<void(Written)> done) {
  struct Progress {
    Forward request;
    Written reply;
  };
  const size_t parts = request.parts.size();
  const auto progress =
      std::make_shared<Progress>(std::move(request), Written{std::vector<Written::Part>(parts)});
  const Completion ended =
      after_all(parts, [progress, done = std::move(done)](const std::optional<Error>& /*none*/) {
        done(std::move(progress->reply));
      });
  const auto completion = [progress, ended](size_t index) {
    return [progress, ended, index](const std::optional<Error>& failure, std::vector<RowResult> results) {
      Written::Part& part = progress->reply.parts[index];
      if (failure) part.failure = {failure->code(), failure->what()};
      part.results = std::move(results);
      ended(std::nullopt);
    };
  };
  const auto refuse = [this, completion](const Error& error, size_t index) {
    defer([answer = completion(index), error] { answer(error, {}); });
  };
  const auto act = [progress, completion, refuse](LedRegion& region, size_t index) {
    Forward::Part& part = progress->request.parts[index];
    if (part.term != region.term()) return refuse(not_led_here(region.id()), index);
    region.write(std::move(part), completion(index));
  };
  cluster_.store().replicas().together([&] {
    with_regions(progress->request.revision, 2 * request_patience, regions_of(progress->request.parts), act,
                 refuse);
  });
}

void Primaries::pin(const Pin& wanted, SnapshotsCompletion done) {
  const auto snapshots = std::make_shared<std::vector<storage::RegionSnapshot>>(wanted.regions.size());
  const auto read = [snapshots, version = wanted.version](LedRegion& region, size_t index, Completion ended) {
    region.read(version, [snapshots, index, ended = std::move(ended)](std::optional<Error> failure,
                                                                      storage::RegionSnapshot taken) {
      (*snapshots)[index] = std::move(taken);
      ended(std::move(failure));
    });
  };
  with_regions(wanted.revision, wanted.regions, read,
               [snapshots, done = std::move(done)](std::optional<Error> failure) {
                 done(std::move(failure), std::move(*snapshots));
               });
}

bool Primaries::has_regions_to_hand_over() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(regions_, [&](const auto& region) {
    return std::ranges::any_of(view_->placement(region.first)->set.in_sync, [&](NodeId node) {
      return node != cluster_.self() && health(node) == Health::well;
    });
  });
}

void Primaries::serve_requests() {
  peers_.serve<Forward>([this](Forward request, const Answer& answer) {
    write(std::move(request), [answer](const Written& reply) { answer.send(reply); });
  });
  peers_.serve<Confirm>([this](const Confirm& request, const Answer& answer) {
    const auto confirm = [parts = request.parts](LedRegion& region, size_t index, Completion done) {
      region.confirm(parts[index], std::move(done));
    };
    with_regions(request.revision, regions_of(request.parts), confirm, answering(answer));
  });
  peers_.serve<Settle>([this](const Settle& request, const Answer& answer) {
    const auto settle = [before_change = request.before_change](LedRegion& region, size_t /*index*/,
                                                                Completion done) {
      region.settle(before_change, std::move(done));
    };
    with_regions(request.revision, request.regions, settle, answering(answer));
  });
  peers_.serve_blocking<Prepare>([this](const Prepare& request, NodeId /*asker*/) {
    const storage::ReplicaStore::Files files = supply_.open(request.files);
    storage::CommitPart part{.commit = request.commit, .replace = request.replace};
    for (const storage::StoredLayer& file : files) part.segments.push_back(file.entry);
    const auto prepare = [&](LedRegion& region, size_t /*index*/, Completion done) {
      region.prepare(part, std::move(done));
    };
    await_completion(
        [&](Completion done) { with_regions(request.revision, request.regions, prepare, std::move(done)); });
    return wire::Done{};
  });
  peers_.serve_blocking<SplitRegion>([this](const SplitRegion& request, NodeId /*asker*/) {
    split(request);
    return wire::Done{};
  });
}

void Primaries::follow(const ViewPtr& latest, std::span<const RegionId> changed) {
  const Turn turn(*this);
  if (is_stopped_) return;
  view_ = latest;
  for (const RegionId id : changed) {
    const Placement* placement = view_->placement(id);
    const bool is_ours = placement != nullptr && view_->records.contains(placement->table) &&
                         placement->set.primary == cluster_.self() &&
                         placement->set.incarnation == cluster_.incarnation();
    if (const auto led = regions_.find(id); led != regions_.end()) {
      if (is_ours && led->second->term() == placement->set.term) {
        led->second->follow_view();
      } else {
        regions_.extract(led).mapped()->end(not_led_here(id));
      }
    }
    if (is_ours && !regions_.contains(id))
      regions_[id] = std::make_shared<LedRegion>(id, static_cast<Host&>(*this), cluster_.store(), claims_);
  }
  for (Early& request : std::exchange(early_, {})) {
    request.revision <= view_->revision ? request.go(std::nullopt) : early_.push_back(std::move(request));
  }
  for (const auto& [id, region] : regions_) stirred_.push_back(id);
}

void Primaries::tick() {
  const Turn turn(*this);
  const std::set<RegionId> restless = std::exchange(restless_, {});
  if (now() < next_full_tick_) return stirred_.assign(restless.begin(), restless.end());
  next_full_tick_ = now() + full_tick_interval;
  for (const auto& [id, region] : regions_) stirred_.push_back(id);
  std::erase_if(early_, [&](const Early& request) {
    if (now() < request.deadline) return false;
    request.go(
        Error(ErrorCode::unavailable, "the region's primary has not heard of the latest changes from etcd"));
    return true;
  });
}

void Primaries::at_revision(uint64_t revision, Clock::duration patience, Completion go) {
  const Turn turn(*this);
  if (revision <= view_->revision || is_stopped_) return go(std::nullopt);
  early_.push_back({revision, now() + patience, std::move(go)});
}

void Primaries::with_regions(uint64_t revision, Clock::duration patience, std::vector<RegionId> regions,
                             std::function<void(LedRegion&, size_t)> act,
                             std::function<void(const Error&, size_t)> refuse) {
  at_revision(revision, patience,
              [this, ids = std::move(regions), act = std::move(act),
               refuse = std::move(refuse)](const std::optional<Error>& failure) {
                for (size_t index = 0; index < ids.size(); ++index) {
                  const auto region = regions_.find(ids[index]);
                  if (failure || region == regions_.end()) {
                    refuse(failure.value_or(not_led_here(ids[index])), index);
                    continue;
                  }
                  act(*region->second, index);
                  stirred_.push_back(ids[index]);
                }
              });
}

void Primaries::with_regions(uint64_t revision, std::vector<RegionId> regions,
                             std::function<void(LedRegion&, size_t, Completion)> act, Completion done) {
  const Completion part = after_all(regions.size(), std::move(done));
  with_regions(
      revision, view_patience, std::move(regions),
      [act = std::move(act), part](LedRegion& region, size_t index) { act(region, index, part); },
      [this, part](const Error& error, size_t /*index*/) { defer([part, error] { part(error); }); });
}

void Primaries::split(const SplitRegion& request) {
  Mirror& mirror = cluster_.mirror();
  const ViewPtr before = mirror.await(request.revision);
  const Placement* placement = before->placement(request.region);
  if (placement == nullptr || !cluster_.store().replicas().standing(request.region))
    throw not_led_here(request.region);
  const std::string row = request.row ? *request.row : cluster_.store().middle_row(request.region);
  storage::check_split_row(placement->range, row);
  const RegionId lower = take_region_ids(mirror, 2);
  const auto cut = [&](LedRegion& region, size_t /*index*/, Completion done) {
    region.split({row, lower, lower + 1}, std::move(done));
  };
  const std::optional<Error> failure = storage::attempt([&] {
    await_completion(
        [&](Completion done) { with_regions(before->revision, {request.region}, cut, std::move(done)); });
  });
  const ViewPtr after = mirror.view();
  if (failure && after->placement(lower) == nullptr && after->placement(lower + 1) == nullptr)
    throw Error(*failure);
}

void Primaries::send(const Consignment& consignment) {
  std::vector<uint32_t> epochs;
  epochs.reserve(consignment.regions.size());
  for (const Append::Part& part : consignment.request.parts) epochs.push_back(part.epoch);
  const auto heard = [this, follower = consignment.follower, regions = consignment.regions,
                      epochs = std::move(epochs)](Outcome<FollowerReports> outcome) {
    const Turn turn(*this);
    outcome.reply.reports.resize(regions.size());
    for (size_t index = 0; index < regions.size(); ++index) {
      const std::shared_ptr<LedRegion> region = regions[index].lock();
      if (!region) continue;
      region->hear(follower, epochs[index], outcome.reply.reports[index]);
      stirred_.push_back(region->id());
    }
  };
  peers_.call(consignment.follower, consignment.request, heard);
}

// One stays until it has been made, or something else has changed its region.
void Primaries::make_proposals() {
  std::unique_lock lock(mutex_);
  std::erase_if(proposals_, [&](const Swap& swap) { return !swap.fits(*view_); });
  const std::vector<Swap> proposals = proposals_;
  lock.unlock();
  with_context("cannot change a region's replicas", [&] { swap_each(cluster_.mirror(), proposals); });
}

void Primaries::reenter(const std::weak_ptr<LedRegion>& region, const std::function<void(LedRegion*)>& work) {
  const Turn turn(*this);
  const std::shared_ptr<LedRegion> alive = region.lock();
  work(alive.get());
  if (alive) stirred_.push_back(alive->id());
}

// What takes long travels apart, so that it holds up no write.
void Primaries::ship(LedRegion& region, storage::Primary::Shipment shipment) {
  auto consignment = std::ranges::find_if(consignments_, [&](const Consignment& open) {
    return open.follower == shipment.follower && open.request.is_plain == shipment.stretch.is_plain &&
           open.bytes < frame_bytes;
  });
  if (consignment == consignments_.end())
    consignment =
        consignments_.insert(consignment, {shipment.follower, {.is_plain = shipment.stretch.is_plain}});
  const std::string& records = consignment->records.emplace_back(std::move(shipment.stretch.records));
  consignment->request.parts.push_back(
      {region.id(), region.epoch(), region.term(), shipment.after, region.released(), records});
  consignment->regions.push_back(region.weak_from_this());
  consignment->bytes += records.size();
}

void Primaries::copy(LedRegion& region, NodeId follower) {
  cluster_.pool().post([this, led = region.weak_from_this(), id = region.id(), follower,
                        request = Install{region.epoch(), region.term(), cluster_.incarnation()}]() mutable {
    storage::FollowerReport report;
    const std::optional<Error> failure = storage::attempt([&] {
      auto [image, files] = cluster_.store().replicas().image(id);
      request.image = std::move(image);
      report = peers_.ask(follower, request).reports.at(0);
    });
    if (failure && failure->code() != ErrorCode::unavailable && !led.expired())
      actors::log_warning(fmt::format("cannot copy region {}: {}", id, failure->what()));
    reenter(led, [&](LedRegion* alive) {
      --copies_;
      if (alive != nullptr) alive->hear(follower, request.epoch, report);
    });
  });
}

void Primaries::propose(Swap swap) {
  proposals_.push_back(std::move(swap));
  proposer_.wake();
}

Health Primaries::health(NodeId node) const {
  const auto presence = view_->up.find(node);
  if (presence == view_->up.end()) return Health::down;
  if (node != cluster_.self() && peers_.is_silent(node)) return Health::silent;
  return presence->second.leaving ? Health::leaving : Health::well;
}

bool Primaries::begin_copy() {
  if (copies_ == most_copies) return false;
  ++copies_;
  return true;
}

}  // namespace rowmill::cluster
