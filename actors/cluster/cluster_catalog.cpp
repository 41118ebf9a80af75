#include "actors/cluster/cluster_catalog.hpp"

#include <fmt/format.h>

#include "actors/catalog/hidden_tables.hpp"
#include "actors/cluster/cluster_commit.hpp"
#include "actors/cluster/reads.hpp"
#include "actors/cluster/replica_messages.hpp"
#include "actors/cluster/table_edits.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::cluster {

using catalog::Table;
using catalog::TablePtr;

std::vector<TablePtr> ClusterCatalog::tables() const {
  const ViewPtr view = cluster_.mirror().view();
  std::vector<TablePtr> shown;
  for (const auto& [name, table] : view->tables) {
    if (!catalog::is_hidden(name)) shown.push_back(table);
  }
  return shown;
}

TablePtr ClusterCatalog::find(std::string_view name) const {
  const ViewPtr view = cluster_.mirror().view();
  const auto found = view->tables.find(plain_table_name(name));
  return found == view->tables.end() ? nullptr : found->second;
}

catalog::SnapshotPtr ClusterCatalog::snapshot(const Table& table, const KeyRange& range) const {
  const Rows wanted{std::make_shared<Table>(table), range};
  return snapshots({&wanted, 1}).front();
}

std::vector<catalog::SnapshotPtr> ClusterCatalog::snapshots(std::span<const Rows> wanted) const {
  return gather_snapshots(cluster_, wanted);
}

bool ClusterCatalog::has_rows(const Table& table) const { return cluster::has_rows(cluster_, table); }

void ClusterCatalog::create(const std::string& name, const Schema& schema, std::vector<std::string> splits) {
  check_table_name(name);
  const auto admit = [&](const Table* existing) {
    if (existing != nullptr) throw Error(ErrorCode::conflict, existing->title() + " already exists");
    return schema;
  };
  const uint64_t id = random_id();
  begin(id);
  commit({id, {{.name = name, .splits = std::move(splits), .admit = admit}}});
}

void ClusterCatalog::set_enabled(std::string_view name, bool enabled) {
  const auto edit = [&](const View& view, const Table& table) {
    TableRecord record = *view.records.at(table.id);
    const bool changes = std::exchange(record.table.enabled, enabled) != enabled;
    return changes ? std::optional(next_version(view, record)) : std::nullopt;
  };
  show_decision(cluster_, {edit_table(name, edit)});
}

void ClusterCatalog::alter(std::string_view name, const SchemaChange& change) {
  const auto edit = [&](const View& view, const Table& table) {
    TableRecord record = *view.records.at(table.id);
    record.table.schema = with_context(table.title(), [&] { return change.applied_to(table.schema); });
    ready_table(cluster_, view, table);
    return next_version(view, record);
  };
  show_decision(cluster_, {edit_table(name, edit)});
}

void ClusterCatalog::split(std::string_view name, const std::optional<std::string>& row) {
  if (row) check_row_key(*row);
  const TablePtr table = usable(name);
  table->check_room_for_regions();
  size_t splits = 0;
  for (const Table::Region& region : table->regions) {
    if (row && !region.range.contains(*row)) continue;
    const std::optional<Error> refusal = storage::attempt([&] { split_region(region.id, row); });
    if (refusal && (row || refusal->code() != ErrorCode::conflict)) {
      // To do it all again elsewhere would split some regions twice.
      const ErrorCode code =
          refusal->code() == ErrorCode::unavailable && !row ? ErrorCode::uncertain : refusal->code();
      throw Error(code, refusal->what())
          .within(fmt::format("{}: cannot split region {}", table->title(), region.id));
    }
    splits += refusal ? 0 : 1;
  }
  if (splits == 0)
    throw Error(ErrorCode::conflict, table->title() + " has too few rows; name a row to split at");
  cluster_.spread_view();
}

void ClusterCatalog::split_outgrown(uint64_t bytes) {
  const ViewPtr view = cluster_.mirror().view();
  for (const auto& [region, placement] : view->placements) {
    const TablePtr table = view->table(placement->table);
    if (placement->set.primary != cluster_.self() || !table || table->regions.size() >= catalog::max_regions)
      continue;
    // One that cannot be split now is tried again in the next round.
    storage::attempt([&, id = region] {
      if (cluster_.store().stats(id).segment_bytes > bytes && !cluster_.trouble())
        cluster_.peers().ask(cluster_.self(), SplitRegion{view->revision, id});
    });
  }
}

void ClusterCatalog::drop(std::string_view name) {
  edit_table(name, [&](const View& view, const Table& table) {
    table.check_disabled();
    Swap swap = Swap::of(view, key_of("table", table.id), std::nullopt);
    swap.changes[name_key(table.name)] = std::nullopt;
    return swap;
  });
  cluster_.spread_view();
}

void ClusterCatalog::begin(uint64_t commit) {
  {
    const std::lock_guard lock(mutex_);
    begun_.insert(commit);
  }
  const std::string key = key_of("commit", commit);
  const std::optional<Error> failure = storage::attempt([&] {
    cluster_.persist([&](const ViewPtr& /*view*/) {
      decide(cluster_, {{{key, std::nullopt}},
                        {{key, value_of(PendingCommit{cluster_.self(), cluster_.incarnation()})}}});
    });
  });
  if (!failure) return;
  abort(commit);
  throw failure->code() == ErrorCode::uncertain ? Error(ErrorCode::unavailable, failure->what()) : *failure;
}

void ClusterCatalog::commit(const catalog::Commit& commit) {
  const std::optional<Error> failure = storage::attempt([&] { carry_out_commit(cluster_, commit); });
  abort(commit.id);
  if (failure) throw Error(*failure);
}

// A decision expects the commit's key, so this cannot undo one.
void ClusterCatalog::abort(uint64_t commit) {
  {
    const std::lock_guard lock(mutex_);
    begun_.erase(commit);
  }
  if (!cluster_.trouble()) storage::attempt([&] { settle(); });
}

void ClusterCatalog::settle() {
  const ViewPtr view = cluster_.mirror().view();
  std::vector<Swap> swaps;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [commit, pending] : view->commits) {
      if (pending.incarnation == cluster_.incarnation() && !begun_.contains(commit))
        swaps.push_back(Swap::of(*view, key_of("commit", commit), std::nullopt));
    }
  }
  swap_each(cluster_.mirror(), swaps);
}

void ClusterCatalog::check_in_touch() const {
  if (const std::optional<Error> trouble = cluster_.trouble()) throw Error(*trouble);
}

uint64_t ClusterCatalog::edit_table(
    std::string_view name, const std::function<std::optional<Swap>(const View&, const Table&)>& edit) {
  uint64_t id = 0;
  cluster_.persist([&](const ViewPtr& /*view*/) {
    for (bool is_done = false; !is_done;) {
      const ViewPtr view = cluster_.mirror().refresh();
      const TablePtr table = view->table(id = at(name)->id);
      if (!table) continue;
      const std::optional<Swap> swap = edit(*view, *table);
      is_done = !swap || decide(cluster_, *swap);
    }
  });
  return id;
}

// If the region is gone, an earlier try has split it, or something else has.
void ClusterCatalog::split_region(RegionId region, const std::optional<std::string>& row) {
  const ViewPtr first = cluster_.mirror().view();
  const uint64_t table_id = first->placement(region) != nullptr ? first->placement(region)->table : 0;
  cluster_.persist([&](const ViewPtr& view) {
    RegionId target = region;
    if (view->placement(region) == nullptr) {
      const TablePtr table = view->table(table_id);
      if (!row || !table || table->regions[table->region_of(*row)].range.start == *row) return;
      target = table->regions[table->region_of(*row)].id;
    }
    cluster_.peers().ask(view->placement(target)->set.primary, SplitRegion{view->revision, target, row});
  });
  storage::attempt([&] { cluster_.mirror().refresh(); });
}

}  // namespace rowmill::cluster
