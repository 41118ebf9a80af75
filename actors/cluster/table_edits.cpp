#include "actors/cluster/table_edits.hpp"

#include "actors/cluster/gather.hpp"
#include "actors/cluster/patience.hpp"
#include "actors/cluster/replica_messages.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::cluster {

namespace {

void settle_table(Cluster& cluster, const View& view, const catalog::Table& table, bool before_change) {
  std::map<NodeId, Settle> requests;
  for (const RegionId region : table.region_ids()) {
    Settle& request = requests[view.placement(region)->set.primary];
    request.revision = view.revision;
    request.before_change = before_change;
    request.regions.push_back(region);
  }
  ask_each(cluster.peers(), requests);
}

}  // namespace

std::string name_key(std::string_view table) { return "name/" + std::string(table); }

Swap next_version(const View& view, TableRecord record) {
  ++record.table.version;
  return Swap::of(view, key_of("table", record.table.id), value_of(record));
}

// A swap changes a key that it expects, so sending it again cannot make it twice.
bool decide(Cluster& cluster, const Swap& swap) {
  Mirror& mirror = cluster.mirror();
  try {
    return mirror.swap(swap.expected, swap.changes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::uncertain) throw;
  }
  const auto deadline = std::chrono::steady_clock::now() + request_patience;
  bool is_made = false;
  while (const std::optional<Error> failure =
             storage::attempt([&] { is_made = mirror.swap(swap.expected, swap.changes); })) {
    if (std::chrono::steady_clock::now() > deadline || cluster.is_stopped())
      throw Error(ErrorCode::uncertain, failure->what());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  if (is_made || Swap{swap.changes, {}}.fits(*mirror.view())) return true;
  throw Error(ErrorCode::uncertain, "etcd's answer was lost, and the table has changed since");
}

void ready_table(Cluster& cluster, const View& view, const catalog::Table& table) {
  settle_table(cluster, view, table, true);
}

void show_decision(Cluster& cluster, const std::vector<uint64_t>& tables) {
  const std::optional<Error> failure = storage::attempt([&] {
    cluster.persist([&](const ViewPtr& view) {
      for (const uint64_t id : tables) {
        if (const catalog::TablePtr table = view->table(id)) settle_table(cluster, *view, *table, false);
      }
    });
  });
  if (failure)
    actors::log_warning(failure->within("a change is decided, and shows once its regions are back").what());
  cluster.spread_view();
}

}  // namespace rowmill::cluster
