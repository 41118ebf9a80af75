#include "actors/cluster/cluster_snapshots.hpp"

#include <algorithm>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/reads.hpp"
#include "actors/cluster/survey.hpp"

namespace rowmill::cluster {
namespace {

constexpr std::string_view table_prefix = ".snapshot.";
constexpr std::chrono::seconds adoption_pause{10};

// The snapshot exists if its table does; this is written in the commit that makes the table.
struct Origin {
  std::string table;
  int64_t taken_at = 0;
  Schema schema;  // the hidden table's has no TTLs, so that nothing expires while it is kept
  ROWMILL_FIELDS(table, taken_at, schema)
};

std::string table_of(std::string_view snapshot) { return std::string(table_prefix).append(snapshot); }
std::string origin_key(std::string_view snapshot) { return std::string("snapshot/").append(snapshot); }

Origin origin_of(const View& view, std::string_view snapshot) {
  const std::optional<std::string> stored = view.stored(origin_key(snapshot));
  if (!stored) throw Error(ErrorCode::damaged, "etcd has lost the record of snapshot " + quote(snapshot));
  return from_packed<Origin>(*stored);
}

// Null if there is none.
catalog::TablePtr kept_in(const View& view, const std::string& snapshot) {
  check_snapshot_name(snapshot);
  const auto found = view.tables.find(table_of(snapshot));
  return found == view.tables.end() ? nullptr : found->second;
}

}  // namespace

ClusterSnapshots::ClusterSnapshots(std::filesystem::path folder, Cluster& cluster)
    : Snapshots(std::move(folder), cluster.catalog(), cluster.store()), cluster_(cluster) {}

void ClusterSnapshots::take(const std::string& name, const std::string& table_name) {
  const catalog::TablePtr table = table_named(cluster_, *cluster_.mirror().view(), table_name);
  check_vacant(name);
  const catalog::SnapshotPtr rows = cluster_.catalog().snapshot(*table, {});
  copy_in({name, table->name, *rows, rows});
}

std::vector<catalog::Snapshots::Summary> ClusterSnapshots::list() const {
  std::vector<Summary> summaries = Snapshots::list();
  const ViewPtr view = cluster_.mirror().view();
  std::erase_if(summaries,
                [&](const Summary& summary) { return view->tables.contains(table_of(summary.name)); });
  std::vector<catalog::TablePtr> tables;
  for (const auto& [name, table] : view->tables) {
    if (name.starts_with(table_prefix)) tables.push_back(table);
  }
  for (const wire::TableInfo& table : describe_tables(cluster_, *view, tables)) {
    Summary& summary = summaries.emplace_back(Summary{.name = table.table.substr(table_prefix.size())});
    for (const wire::RegionInfo& region : table.regions) summary.bytes += region.segment_bytes;
    const std::optional<Error> failure = storage::attempt([&] {
      const Origin origin = origin_of(*view, summary.name);
      summary.table = origin.table;
      summary.taken_at = origin.taken_at;
    });
    if (failure) summary.problem = failure->what();
  }
  std::ranges::sort(summaries, {}, &Summary::name);
  return summaries;
}

void ClusterSnapshots::drop(const std::string& name) {
  const ViewPtr view = cluster_.mirror().refresh();
  if (!kept_in(*view, name)) return Snapshots::drop(name);
  cluster_.catalog().set_enabled(table_of(name), false);
  cluster_.catalog().drop(table_of(name));
  // A key that stays behind does no harm.
  const std::string key = origin_key(name);
  storage::attempt([&] { cluster_.mirror().swap({{key, view->stored(key)}}, {{key, std::nullopt}}); });
}

void ClusterSnapshots::settle() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_adoption_ || cluster_.mirror().view()->up.size() < storage::least_replicas) return;
  next_adoption_ = now + adoption_pause;
  std::optional<Error> failure;
  for (const std::string& name : names()) {
    if (const std::optional<Error> error = storage::attempt([&] { adopt(name); }))
      failure = error->within("cannot move snapshot " + quote(name) + " into the cluster");
  }
  if (failure) throw Error(*failure);
}

catalog::Snapshots::Content ClusterSnapshots::open(const std::string& name) const {
  const ViewPtr view = cluster_.mirror().refresh();
  const catalog::TablePtr table = kept_in(*view, name);
  if (!table) return Snapshots::open(name);
  const Origin origin = origin_of(*view, name);
  const catalog::SnapshotPtr rows = cluster_.catalog().snapshot(*table, {});
  return {name, origin.table, {origin.schema, origin.taken_at, rows->regions}, rows};
}

void ClusterSnapshots::keep(const Content& content) {
  check_vacant(content.name);
  copy_in(content);
}

void ClusterSnapshots::check_vacant(const std::string& name) const {
  if (kept_in(*cluster_.mirror().view(), name) || std::ranges::count(names(), name) != 0)
    throw name_taken(name);
}

void ClusterSnapshots::copy_in(const Content& content) {
  const auto admit = [&](const catalog::Table* existing) {
    if (existing != nullptr) throw name_taken(content.name);
    Schema lasting = content.rows.schema;
    for (Family& family : lasting.families) family = {.name = family.name, .versions = family.versions};
    return lasting;
  };
  const Origin origin{content.table, content.rows.now, content.rows.schema};
  commit_copy(content.rows, {.tables = {{.name = table_of(content.name), .admit = admit}},
                             .changes = {{origin_key(content.name), value_of(origin)}}});
}

// An earlier try may have ended between the two steps.
void ClusterSnapshots::adopt(const std::string& name) {
  Content content = Snapshots::open(name);
  content.name = name;
  const ViewPtr view = cluster_.mirror().refresh();
  if (!kept_in(*view, name) || origin_of(*view, name).taken_at != content.rows.now) copy_in(content);
  Snapshots::drop(name);
}

}  // namespace rowmill::cluster
