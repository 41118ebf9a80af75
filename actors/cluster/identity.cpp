#include "actors/cluster/identity.hpp"

#include <fmt/format.h>

#include <thread>

#include "actors/catalog/local_catalog.hpp"
#include "actors/cluster/table_edits.hpp"
#include "actors/daemon/log.hpp"
#include "kernel/base/random.hpp"
#include "kernel/base/sealed_file.hpp"
#include "kernel/coordinator/local_coordinator.hpp"
#include "storage/replication/replica_store.hpp"

namespace rowmill::cluster {

namespace {

namespace fs = std::filesystem;

constexpr FileSignature signature{"RMILLNOD", 1};
// Names the node whose tables the cluster began with.
constexpr std::string_view founder_key = "founder";
constexpr std::string_view public_key_key = "public-key";
// Longer than the lease of a node that has been killed.
constexpr std::chrono::seconds departure_patience{5};

struct Identity {
  NodeId node = 0;
  std::string cluster;
  ROWMILL_FIELDS(node, cluster)
};

// It lies with the regions, so that it goes if they do.
fs::path identity_file(const fs::path& folder) { return folder / "store" / "node"; }

Error cannot_adopt() {
  return {ErrorCode::conflict,
          "this store has tables of its own, and so has the cluster. Start it as the first node of a new "
          "cluster, or join "
          "with an empty folder and bring the tables over with `snapshot export` and `snapshot import`"};
}

std::vector<catalog::TablePtr> own_tables(const fs::path& folder, storage::Store& store) {
  LocalCoordinator coordinator(Environment::system(), folder / "catalog");
  return catalog::LocalCatalog(Environment::system(), coordinator, store).tables();
}

// Each step can be repeated. A table shows once all its regions have been placed.
void adopt(const std::vector<catalog::TablePtr>& tables, NodeId node, Mirror& mirror) {
  std::vector<Swap> swaps;
  const auto add = [&](const std::string& key, std::string value) {
    swaps.push_back({{{key, std::nullopt}}, {{key, std::move(value)}}});
  };
  const storage::ReplicaSet alone{
      .epoch = storage::lone_epoch, .primary = node, .in_sync = {node}, .replicas = {node}};
  for (const catalog::TablePtr& table : tables) {
    TableRecord record{*table};
    record.table.regions.clear();
    record.table.version = 1;
    add(name_key(table->name), value_of(table->id));
    add(key_of("table", table->id), value_of(record));
    for (const auto& [region, range] : table->regions)
      add(key_of("region", region), value_of(Placement{table->id, range, alone}));
  }
  swap_each(mirror, swaps);
}

bool claim_foundation(NextRegion next, NodeId node, Mirror& mirror) {
  mirror.swap({{std::string(next_region_key), std::nullopt}},
              {{std::string(next_region_key), value_of(next)}, {std::string(founder_key), value_of(node)}});
  return mirror.view()->stored(founder_key) == value_of(node);
}

// An etcd that was restored from a backup would have this node drop what came later.
void check_etcd_is_not_older(const View& view, storage::Store& store) {
  const std::optional<std::string> stored = view.stored(next_region_key);
  const RegionId next = stored ? from_packed<NextRegion>(*stored).id : 1;
  for (const storage::RegionHead& head : store.replicas().heads()) {
    const Placement* placement = view.placement(head.id);
    if (head.id < next && (placement == nullptr || head.epoch <= placement->set.epoch)) continue;
    throw Error(ErrorCode::damaged, fmt::format("etcd's keys are older than region {} of this node; see "
                                                "\"If etcd is lost\" in docs/cluster.md",
                                                head.id));
  }
}

// Nodes with different keys cannot talk to each other. A member may bring a new key while no node is up.
void agree_on_key(Mirror& mirror, const std::string& public_key, bool is_member) {
  const std::string key(public_key_key);
  const auto deadline = std::chrono::steady_clock::now() + departure_patience;
  while (true) {
    const ViewPtr view = mirror.refresh();
    const std::optional<std::string> stored = view->stored(key);
    if (stored == public_key) return;
    if (!stored || (is_member && view->up.empty())) {
      mirror.swap({{key, stored}}, {{key, public_key}});
    } else if (is_member && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    } else {
      throw Error(ErrorCode::denied,
                  "the cluster's other nodes have another key file; give --keys a copy of theirs, or for a "
                  "cluster of its own, set another etcd-prefix");
    }
  }
}

}  // namespace

bool belongs_to_a_cluster(const fs::path& folder) {
  return Environment::system().exists(identity_file(folder));
}

NodeId enrol(const fs::path& folder, storage::Store& store, Etcd& etcd, const std::string& public_key) {
  Environment& files = Environment::system();
  Mirror mirror(etcd);
  mirror.start();
  const bool is_new = !belongs_to_a_cluster(folder);
  const bool has_own_catalog = is_new || files.exists(folder / "catalog");
  const std::vector<catalog::TablePtr> tables =
      has_own_catalog ? own_tables(folder, store) : std::vector<catalog::TablePtr>();
  if (is_new) {
    if (!tables.empty() && mirror.view()->stored(next_region_key)) throw cannot_adopt();
    agree_on_key(mirror, public_key, false);
    mirror.swap({{std::string(cluster_key), std::nullopt}},
                {{std::string(cluster_key), fmt::format("{:016x}", random_id())}});
    const Identity identity{random_id(), mirror.refresh()->stored(cluster_key).value()};
    write_sealed_file(files, identity_file(folder), signature, to_packed(identity).view());
  }
  const auto identity =
      from_packed<Identity>(read_sealed_file(files, identity_file(folder), signature).bytes);
  if (mirror.view()->stored(cluster_key) != identity.cluster) {
    throw Error(ErrorCode::conflict,
                fmt::format("{} is a node of a cluster that this etcd does not hold; check --etcd "
                            "and etcd-prefix",
                            folder.string()));
  }
  agree_on_key(mirror, public_key, true);
  if (!tables.empty()) {
    if (!claim_foundation({store.replicas().next_region()}, identity.node, mirror)) {
      files.remove(identity_file(folder));
      throw cannot_adopt();
    }
    adopt(tables, identity.node, mirror);
    actors::log_info(fmt::format("the cluster has taken over this store's {} tables", tables.size()));
  }
  if (has_own_catalog) {
    files.remove(folder / "catalog");
    files.sync_folder(folder);
  }
  check_etcd_is_not_older(*mirror.refresh(), store);
  return identity.node;
}

}  // namespace rowmill::cluster
