#include "actors/cluster/cluster.hpp"

#include <fmt/format.h>

#include "actors/cluster/backups.hpp"
#include "actors/cluster/cluster_catalog.hpp"
#include "actors/cluster/gather.hpp"
#include "actors/cluster/identity.hpp"
#include "actors/cluster/keeper.hpp"
#include "actors/cluster/membership.hpp"
#include "actors/cluster/overseer.hpp"
#include "actors/cluster/patience.hpp"
#include "actors/cluster/primaries.hpp"
#include "actors/cluster/writes.hpp"
#include "actors/daemon/log.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto hand_over_patience = 3s;

// A node may start before etcd does.
template <class Work>
auto once_etcd_answers(const Work& work) {
  for (std::string said;; std::this_thread::sleep_for(200ms)) {
    try {
      return work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable && error.code() != ErrorCode::uncertain) throw;
      if (std::exchange(said, error.what()) != error.what()) actors::log_warning("waiting for etcd: " + said);
    }
  }
}

std::string peer_endpoint(const NetworkConfig& network) {
  return fmt::format("tcp://{}:{}", network.bound_host(),
                     network.peer_port == 0 ? "*" : std::to_string(network.peer_port));
}

}  // namespace

// What the other parts are built on.
class Cluster::Base {
 public:
  Base(const Config& config, std::filesystem::path store_folder, storage::Store& regions)
      : folder(std::move(store_folder)),
        store(regions),
        keys(wire::Keys::read_for_node(config.network.keys).own),
        etcd(config.network.etcd),
        self(once_etcd_answers([&] { return enrol(folder, store, etcd, keys.public_key); })),
        mirror(once_etcd_answers([&] { return std::make_unique<Mirror>(etcd); })),
        peers(self, incarnation, keys, peer_endpoint(config.network), *mirror, pool),
        files(folder, peers, pool),
        membership(
            etcd, *mirror, self, config.network.address(),
            {.incarnation = incarnation,
             .peer_address = fmt::format("tcp://{}:{}", config.network.advertised_host(), peers.port()),
             .cores = static_cast<uint32_t>(config.cores)}) {}

  const std::filesystem::path folder;
  storage::Store& store;
  const wire::KeyPair keys;
  Etcd etcd;
  const NodeId self;
  const uint64_t incarnation = random_id();
  const std::unique_ptr<Mirror> mirror;
  TaskPool pool;
  Peers peers;
  FileExchange files;
  Membership membership;
  std::atomic<bool> is_stopped = false;
};

class Cluster::Parts {
 public:
  Parts(Cluster& cluster, const Config& config)
      : supply(cluster.store(), cluster.files()),
        primaries(cluster, claims, supply, disk),
        backups(cluster, claims, supply, disk),
        keeper(cluster, claims, disk),
        writes(cluster, primaries),
        overseer(cluster, config.network.rebuild_after),
        catalog(cluster) {}

  Claims claims;
  DiskWatch disk;
  SegmentSupply supply;
  Primaries primaries;
  Backups backups;
  Keeper keeper;
  Writes writes;
  Overseer overseer;
  ClusterCatalog catalog;
};

Cluster::Cluster(const Config& config, const std::filesystem::path& folder, storage::Store& store)
    : base_(std::make_unique<Base>(config, folder, store)) {
  parts_ = std::make_unique<Parts>(*this, config);
  peers().serve_blocking<AwaitView>([this](AwaitView request, NodeId /*asker*/) {
    mirror().await(request.revision);
    return wire::Done{};
  });
}

Cluster::~Cluster() { stop(); }

void Cluster::start() {
  peers().start();
  mirror().start();
  parts_->keeper.start();
  parts_->primaries.start();
  parts_->writes.start();
  once_etcd_answers([&] { base_->membership.join(); });
  parts_->overseer.start();
}

void Cluster::hand_over() {
  const Clock::time_point deadline = Clock::now() + hand_over_patience;
  if (trouble() || storage::attempt([&] { base_->membership.announce_leaving(); })) return;
  while (parts_->primaries.has_regions_to_hand_over() && Clock::now() < deadline)
    std::this_thread::sleep_for(5ms);
}

void Cluster::stop() {
  if (base_->is_stopped.exchange(true)) return;
  parts_->writes.stop();
  base_->membership.leave();
  base_->etcd.close();
  parts_->overseer.stop();
  parts_->primaries.stop();
  parts_->keeper.stop();
  mirror().stop();
  peers().stop();
  pool().stop();
  while (!parts_->claims.are_all_released()) std::this_thread::sleep_for(1ms);
}

NodeId Cluster::self() const { return base_->self; }
uint64_t Cluster::incarnation() const { return base_->incarnation; }
const wire::KeyPair& Cluster::keys() const { return base_->keys; }
const std::filesystem::path& Cluster::folder() const { return base_->folder; }
storage::Store& Cluster::store() { return base_->store; }
Mirror& Cluster::mirror() { return *base_->mirror; }
Peers& Cluster::peers() { return base_->peers; }
TaskPool& Cluster::pool() { return base_->pool; }
const FileExchange& Cluster::files() const { return base_->files; }
catalog::Catalog& Cluster::catalog() { return parts_->catalog; }
Writes& Cluster::writes() { return parts_->writes; }
std::optional<Error> Cluster::trouble() const { return base_->membership.trouble(); }
bool Cluster::is_stopped() const { return base_->is_stopped; }

void Cluster::pin(const Pin& wanted, PinCompletion done) {
  const ViewPtr view = mirror().view();
  const auto is_led_here = [&](RegionId region) {
    return view->placement(region) != nullptr && view->placement(region)->set.primary == self();
  };
  const catalog::TablePtr table = view->table(wanted.table);
  if (is_stopped()) return done(Error(ErrorCode::unavailable, "the daemon is shutting down"), nullptr);
  if (!table || table->version != wanted.version || !std::ranges::all_of(wanted.regions, is_led_here)) {
    return pool().post([this, wanted, done = std::move(done)] {
      catalog::SnapshotPtr snapshot;
      std::optional<Error> failure = storage::attempt([&] { snapshot = pin(wanted); });
      done(std::move(failure), std::move(snapshot));
    });
  }
  const auto pinned = [table, done = std::move(done)](std::optional<Error> failure,
                                                      std::vector<storage::RegionSnapshot> regions) {
    if (failure) return done(std::move(failure), nullptr);
    done(std::nullopt, std::make_shared<storage::TableSnapshot>(
                           table->schema, Environment::system().now_milliseconds(), std::move(regions)));
  };
  parts_->primaries.pin(wanted, pinned);
}

catalog::SnapshotPtr Cluster::pin(const Pin& wanted) {
  const ViewPtr view = mirror().await(wanted.revision);
  const catalog::TablePtr table = view->table(wanted.table);
  if (!table || table->version != wanted.version)
    throw Error(ErrorCode::unavailable, "the table has changed");
  Pin led{wanted.revision, wanted.table, wanted.version};
  Pin followed = led;
  for (const RegionId region : wanted.regions) {
    const Placement* placement = view->placement(region);
    (placement != nullptr && placement->set.primary == self() ? led : followed).regions.push_back(region);
  }
  storage::TableSnapshot snapshot{table->schema, Environment::system().now_milliseconds(),
                                  parts_->backups.pin(followed)};
  await_completion([&](storage::Completion done) {
    parts_->primaries.pin(led, [&, done = std::move(done)](std::optional<Error> failure,
                                                           std::vector<storage::RegionSnapshot> regions) {
      std::ranges::move(regions, std::back_inserter(snapshot.regions));
      done(std::move(failure));
    });
  });
  std::ranges::sort(snapshot.regions, {},
                    [](const auto& region) -> const std::string& { return region.range.start; });
  return std::make_shared<storage::TableSnapshot>(std::move(snapshot));
}

void Cluster::persist(const std::function<void(const ViewPtr&)>& work) {
  std::optional<Clock::time_point> failing_since;
  for (auto pause = 2ms;; pause = std::min(2 * pause, 100ms)) {
    const std::optional<Error> failure = storage::attempt([&] { work(mirror().view()); });
    if (!failure) return;
    if (failure->code() != ErrorCode::unavailable || is_stopped()) throw Error(*failure);
    if (!failing_since) failing_since = Clock::now();
    if (const auto verdict = give_up(*this, Clock::now() - *failing_since, failure->what()))
      throw Error(*verdict);
    std::this_thread::sleep_for(pause);
  }
}

void Cluster::spread_view() {
  const ViewPtr view = mirror().view();
  std::map<NodeId, AwaitView> requests;
  for (const auto& [node, presence] : view->up) {
    if (node != self()) requests[node] = {view->revision};
  }
  storage::attempt([&] { ask_each(peers(), requests); });
}

}  // namespace rowmill::cluster
