#include "actors/catalog/local_catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernel/base/pack.hpp"
#include "kernel/base/random.hpp"
#include "storage/scan/row_scanner.hpp"

namespace rowmill::catalog {
namespace {

constexpr std::string_view table_prefix = "table/";
constexpr std::string_view commit_prefix = "commit/";

std::string table_key(std::string_view name) { return fmt::format("{}{}", table_prefix, name); }
std::string commit_key(storage::CommitId commit) { return fmt::format("{}{:016x}", commit_prefix, commit); }

// Goes on after a failure, so that one table's trouble holds up no other, and then throws the last.
template <class Items, class Work>
void try_each(const Items& items, const Work& work) {
  std::optional<Error> failure;
  for (const auto& item : items) {
    if (std::optional<Error> error = storage::attempt([&] { work(item); })) failure = std::move(error);
  }
  if (failure) throw Error(*failure);
}

template <class Map>
std::vector<std::string> names_in(const Map& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const auto& entry : tables) names.push_back(entry.first);
  return names;
}

}  // namespace

LocalCatalog::LocalCatalog(Environment& environment, Coordinator& coordinator, storage::Store& store)
    : environment_(environment), coordinator_(coordinator), store_(store) {
  const std::vector<storage::RegionId> stored = store_.regions();
  std::set<storage::RegionId> orphans(stored.begin(), stored.end());
  // The catalog exists before the first region does, so a lost one is never taken for an empty one.
  if (coordinator_.read("catalog").empty()) {
    if (!stored.empty())
      throw Error(ErrorCode::damaged,
                  "the store has data but its catalog is missing; restore it from a backup");
    coordinator_.swap({}, {{"catalog", ""}});
  }
  for (const auto& entry : coordinator_.read(table_prefix)) {
    auto table =
        std::make_shared<Table>(with_context(entry.first, [&] { return from_packed<Table>(entry.second); }));
    for (const Table::Region& region : table->regions) {
      if (orphans.contains(region.id)) continue;
      throw Error(ErrorCode::damaged,
                  fmt::format("region {} of {} is missing from the store", region.id, table->title()));
    }
    if (follow_splits(*table)) save(table->name, table.get());
    for (const Table::Region& region : table->regions) orphans.erase(region.id);
    tables_[table->name] = table;
  }

  const std::map<std::string, std::string> decisions = coordinator_.read(commit_prefix);
  for (const storage::CommitId commit : store_.undecided()) {
    decisions.contains(commit_key(commit)) ? store_.attach(commit) : store_.abort(commit);
  }
  for (const auto& [key, table] : decisions) spent_decisions_.push_back(key);
  if (!orphans.empty()) store_.drop_regions(std::vector(orphans.begin(), orphans.end()));
  for (const auto& [name, table] : tables_) store_.set_schema(table->region_ids(), table->schema);
}

std::vector<TablePtr> LocalCatalog::tables() const {
  const std::lock_guard lock(mutex_);
  std::vector<TablePtr> all;
  all.reserve(tables_.size());
  for (const auto& [name, table] : tables_) all.push_back(table);
  return all;
}

TablePtr LocalCatalog::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(plain_table_name(name));
  return found == tables_.end() ? nullptr : found->second;
}

TablePtr LocalCatalog::usable(std::string_view name) const {
  TablePtr table = Catalog::usable(name);
  check_settled(name);
  return table;
}

SnapshotPtr LocalCatalog::snapshot(const Table& table, const KeyRange& range) const {
  const std::shared_lock lock(switching_);
  const TablePtr latest = later_state_of(table);
  const Table& current = latest ? *latest : table;
  return std::make_shared<storage::TableSnapshot>(storage::TableSnapshot{
      current.schema, environment_.now_milliseconds(), store_.snapshot(current.region_ids(range))});
}

std::vector<SnapshotPtr> LocalCatalog::snapshots(std::span<const Rows> wanted) const {
  const std::shared_lock lock(switching_);
  std::vector<TablePtr> tables;
  std::vector<storage::RegionId> ids;
  for (const auto& [table, range] : wanted) {
    const TablePtr latest = later_state_of(*table);
    std::ranges::copy(tables.emplace_back(latest ? latest : table)->region_ids(range),
                      std::back_inserter(ids));
  }
  const int64_t now = environment_.now_milliseconds();
  std::vector<storage::RegionSnapshot> regions = store_.snapshot(ids);

  // A region that has just been split comes as its halves, the last of which ends where it did.
  std::vector<SnapshotPtr> result;
  auto next = regions.begin();
  for (const TablePtr& table : tables) {
    storage::TableSnapshot taken{table->schema, now};
    if (const auto own_ids = table->region_ids(wanted[result.size()].range); !own_ids.empty()) {
      const std::string& stop =
          std::ranges::find(table->regions, own_ids.back(), &Table::Region::id)->range.stop;
      while (taken.regions.emplace_back(std::move(*next++)).range.stop != stop) continue;
    }
    result.push_back(std::make_shared<storage::TableSnapshot>(std::move(taken)));
  }
  return result;
}

bool LocalCatalog::has_rows(const Table& table) const {
  return storage::RowScanner(snapshot(table, {}), {}).next();
}

void LocalCatalog::create(const std::string& name, const Schema& schema, std::vector<std::string> splits) {
  const std::vector<KeyRange> ranges = split_ranges(std::move(splits));
  const std::lock_guard lock(change_mutex(name));
  check_settled(name);
  if (const TablePtr existing = find(name))
    throw Error(ErrorCode::conflict, existing->title() + " already exists");
  const Table table = make_table(name, schema, ranges);
  save(table.name, &table);
}

void LocalCatalog::set_enabled(std::string_view name, bool enabled) {
  const std::lock_guard lock(change_mutex(name));
  Table table = *at(name);
  check_settled(name);
  if (std::exchange(table.enabled, enabled) != enabled) save(table.name, &table);
}

void LocalCatalog::alter(std::string_view name, const SchemaChange& change) {
  const std::lock_guard lock(change_mutex(name));
  Table table = *at(name);
  check_settled(name);
  table.schema = with_context(table.title(), [&] { return change.applied_to(table.schema); });
  store_.change_schema(table.region_ids(), table.schema, [&] { save(table.name, &table); });
}

void LocalCatalog::split(std::string_view name, const std::optional<std::string>& row) {
  if (row) check_row_key(*row);
  const std::lock_guard lock(change_mutex(name));
  const TablePtr table = usable(name);
  if (split_regions(
          *table, [&](const Table::Region& region) { return !row || region.range.contains(*row); }, row) ==
      0) {
    throw Error(ErrorCode::conflict, table->title() + " has too few rows; name a row to split at");
  }
}

void LocalCatalog::split_outgrown(uint64_t bytes) {
  const auto outgrown = [&](const Table::Region& region) {
    return store_.stats(region.id).segment_bytes > bytes;
  };
  try_each(tables(), [&](const TablePtr& listed) {
    const std::unique_lock lock(change_mutex(listed->name), std::try_to_lock);
    TablePtr table = lock ? find(listed->name) : nullptr;
    while (table && std::ranges::any_of(table->regions, outgrown) &&
           split_regions(*table, outgrown, std::nullopt) > 0) {
      table = find(listed->name);
    }
  });
}

void LocalCatalog::drop(std::string_view name) {
  const std::lock_guard lock(change_mutex(name));
  const TablePtr table = at(name);
  check_settled(name);
  table->check_disabled();
  save(table->name, nullptr);
  store_.drop_regions(table->region_ids());
}

void LocalCatalog::commit(const Commit& commit) {
  std::vector<std::string> names(commit.tables.size());
  std::ranges::transform(commit.tables, names.begin(), &TableChange::name);
  const auto locks = lock_changes(names);
  States tables;
  if (const std::optional<Error> failure = storage::attempt([&] { tables = decide(commit); })) {
    // Files that cannot go now, or that a decision in doubt may need, are seen to at the next start.
    if (failure->code() != ErrorCode::uncertain) storage::attempt([&] { store_.abort(commit.id); });
    throw Error(*failure);
  }
  const auto step = [this, tables, id = commit.id, keeps = commit.keeps_decision] {
    attach(tables, id, keeps);
  };
  with_context("the change is decided, and will show as soon as the log can be written",
               [&] { remedy(std::make_shared<Remedy>(Remedy{names_in(tables), step})); });
}

bool LocalCatalog::was_decided(storage::CommitId commit) const {
  return !coordinator_.read(commit_key(commit)).empty();
}

void LocalCatalog::forget_decision(storage::CommitId commit) {
  const std::lock_guard saving(save_mutex_);
  if (kept_decisions_.erase(commit) != 0) spent_decisions_.push_back(commit_key(commit));
}

void LocalCatalog::settle() {
  std::set<std::shared_ptr<const Remedy>> waiting;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [table, needed] : remedies_) waiting.insert(needed);
  }
  try_each(waiting, [this](const std::shared_ptr<const Remedy>& needed) {
    const auto locks = lock_changes(needed->tables);
    remedy(needed);
  });
}

// Null if it has been dropped.
TablePtr LocalCatalog::later_state_of(const Table& table) const {
  TablePtr latest = find(table.name);
  return latest && latest->id == table.id ? latest : nullptr;
}

// In the order of their addresses, so that two callers cannot wait for each other.
std::vector<std::unique_lock<std::mutex>> LocalCatalog::lock_changes(const std::vector<std::string>& names) {
  std::set<std::mutex*> mutexes;
  for (const std::string& name : names) mutexes.insert(&change_mutex(name));
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(mutexes.size());
  for (std::mutex* mutex : mutexes) locks.emplace_back(*mutex);
  return locks;
}

std::mutex& LocalCatalog::change_mutex(std::string_view name) {
  return change_mutexes_[std::hash<std::string_view>()(plain_table_name(name)) % change_mutexes_.size()];
}

// Returns how many were split. Their old ids stay valid, for requests on their way, until the next start.
size_t LocalCatalog::split_regions(Table table, const std::function<bool(const Table::Region&)>& chosen,
                                   const std::optional<std::string>& row) {
  check_settled(table.name);
  const size_t before = table.regions.size();
  table.check_room_for_regions();
  std::optional<Error> failure;
  for (const Table::Region& region : table.regions) {
    if (!chosen(region)) continue;
    const std::optional<Error> refusal = storage::attempt([&] { store_.split(region.id, row); });
    if (refusal && (row || refusal->code() != ErrorCode::conflict)) failure = refusal;
  }
  if (follow_splits(table)) save(table.name, &table);
  if (failure) throw failure->within(table.title());
  return table.regions.size() - before;
}

// Puts the halves of each region that the store has split in its place. Returns whether there was one.
bool LocalCatalog::follow_splits(Table& table) const {
  const std::vector<Table::Region> known = std::exchange(table.regions, {});
  for (const Table::Region& region : known) {
    for (storage::RegionPart& part : store_.parts(region.id))
      table.regions.push_back({part.region, std::move(part.range)});
  }
  return table.regions.size() > known.size();
}

// If the change that needs these regions fails, they stay empty and unnamed until the next start drops them.
Table LocalCatalog::make_table(const std::string& name, const Schema& schema,
                               std::span<const KeyRange> ranges) {
  check_table_name(name);
  check_schema(schema);
  Table table{.name = std::string(plain_table_name(name)), .id = random_id(), .schema = schema};
  for (const storage::RegionId id : store_.create_regions(ranges))
    table.regions.push_back({id, ranges[table.regions.size()]});
  return table;
}

LocalCatalog::States LocalCatalog::decide(const Commit& commit) {
  std::vector<Schema> schemas;
  for (const TableChange& change : commit.tables) {
    check_settled(change.name);
    schemas.push_back(change.admit(find(change.name).get()));
  }
  States tables;
  std::vector<storage::Attachment> attachments;
  for (const TableChange& change : commit.tables) {
    const Schema& schema = schemas[attachments.size()];
    const TablePtr existing = find(change.name);
    Table table = existing ? *existing : make_table(change.name, schema, split_ranges(change.splits));
    if (existing && !change.replace && schema.families.size() > table.schema.families.size()) {
      store_.change_schema(table.region_ids(), schema, [] {});  // a family that was dropped returns empty
    }
    table.schema = schema;
    attachments.push_back({table.region_ids(), change.segments, change.replace});
    tables.emplace(table.name, table);
  }
  store_.prepare(commit.id, attachments);
  record(tables, commit.id);
  return tables;
}

// A new table, or a new schema, shows together with the commit's rows.
void LocalCatalog::attach(const States& tables, storage::CommitId commit, bool keeps_decision) {
  std::unique_lock switching(switching_, std::defer_lock);
  for (const auto& [name, table] : tables) {
    const TablePtr before = find(name);
    if (!before || before->schema == table->schema) continue;
    if (!switching) switching.lock();
    // The store gets the schema first, or a compaction could rewrite the commit's rows under the old one.
    // Families that go are dropped in a second step, which makes the store remember that cells of them may
    // linger.
    Schema widened = before->schema;
    for (const Family& family : table->schema.families) widened.ensure(family.name) = family;
    store_.set_schema(table->region_ids(), widened);
    if (widened != table->schema) store_.change_schema(table->region_ids(), table->schema, [] {});
  }
  store_.attach(commit);
  for (const auto& [name, table] : tables) publish(name, &*table);
  if (switching) switching.unlock();
  const std::lock_guard saving(save_mutex_);
  if (keeps_decision) {
    kept_decisions_.insert(commit);
  } else {
    spent_decisions_.push_back(commit_key(commit));
  }
}

void LocalCatalog::save(const std::string& name, const Table* table) {
  record({{name, table != nullptr ? std::optional(*table) : std::nullopt}}, std::nullopt);
  const std::lock_guard switching(switching_);
  publish(name, table);
}

// If the coordinator may or may not have taken the change, it is taken back, or else the error is
// `uncertain`.
void LocalCatalog::record(const States& tables, std::optional<storage::CommitId> decided) {
  const auto entries = [&](const States& states, bool is_decided) {
    Coordinator::Entries changes;
    for (const auto& [name, table] : states)
      changes[table_key(name)] = table ? std::optional(std::string(to_packed(*table).view())) : std::nullopt;
    if (decided) changes[commit_key(*decided)] = is_decided ? std::optional(std::string()) : std::nullopt;
    return changes;
  };
  const std::optional<Error> failure = storage::attempt([&] {
    Coordinator::Entries changes = entries(tables, true);
    const std::lock_guard saving(save_mutex_);
    for (const std::string& key : spent_decisions_) changes[key] = std::nullopt;
    coordinator_.swap({}, changes);
    spent_decisions_.clear();
  });
  if (!failure) return;
  if (failure->code() != ErrorCode::uncertain) throw Error(*failure);

  States before;
  for (const auto& [name, table] : tables) {
    const TablePtr known = find(name);
    before[name] = known ? std::optional(*known) : std::nullopt;
  }
  const auto undo = [this, changes = entries(before, false), decided] {
    coordinator_.swap({}, changes);
    if (decided) store_.abort(*decided);
  };
  if (storage::attempt([&] { remedy(std::make_shared<Remedy>(Remedy{names_in(tables), undo})); })) {
    throw failure->within(
        "the change will be undone when the disk allows, but may show if the daemon ends first");
  }
  throw Error(ErrorCode::failed, failure->what());
}

void LocalCatalog::publish(const std::string& name, const Table* table) {
  if (table != nullptr) store_.set_schema(table->region_ids(), table->schema);
  const std::lock_guard lock(mutex_);
  if (table != nullptr) {
    tables_[name] = std::make_shared<Table>(*table);
  } else {
    tables_.erase(name);
  }
}

// Does the step now, or else leaves it to settle(). Until it is done the tables take no write, which a
// restart might lose to the half-done change.
void LocalCatalog::remedy(const std::shared_ptr<const Remedy>& needed) {
  const std::optional<Error> failure = storage::attempt(needed->step);
  const std::lock_guard lock(mutex_);
  for (const std::string& table : needed->tables) {
    if (failure) {
      remedies_[table] = needed;
    } else {
      remedies_.erase(table);
    }
  }
  if (failure) throw Error(*failure);
}

void LocalCatalog::check_settled(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  if (!remedies_.contains(plain_table_name(name))) return;
  throw Error(ErrorCode::conflict,
              fmt::format("table {} waits for a change that cannot be written; check the disk", quote(name)));
}

}  // namespace rowmill::catalog
