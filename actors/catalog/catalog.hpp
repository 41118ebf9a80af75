#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "actors/catalog/table.hpp"
#include "kernel/coordinator/coordinator.hpp"
#include "storage/store.hpp"

namespace rowmill::catalog {

using TablePtr = std::shared_ptr<const Table>;

// What a commit does to one table.
struct TableChange {
  std::string name;
  std::vector<std::string> segments;  // oldest first
  std::vector<std::string> splits;    // for a table that has to be made
  bool replace = false;
  // Given the table as it is at the moment of the commit, or null if there is none, returns the schema that
  // it is to have. It throws to refuse the commit.
  std::function<Schema(const Table*)> admit;
};

// A job's output, ready to be attached.
struct Commit {
  storage::CommitId id = 0;
  std::vector<TableChange> tables;  // each another
  bool keeps_decision = false;      // until forget_decision, or the first change after a restart
};

// The tables: kept in the coordinator, with their regions in the store. The coordinator has the last word, so
// after a crash at any point each change has happened wholly or not at all. Any thread may call. Lookups do
// not wait for other changes; one table's changes happen one at a time and are durable on return.
class Catalog {
 public:
  struct Rows {
    TablePtr table;
    KeyRange range;
  };

  // Settles what a crash left half done.
  Catalog(Environment& environment, Coordinator& coordinator, storage::Store& store);

  std::vector<TablePtr> tables() const;
  // Null if there is none.
  TablePtr find(std::string_view name) const;
  // Throws not_found.
  TablePtr at(std::string_view name) const;
  // Also throws if the table is disabled, or waits for settle().
  TablePtr usable(std::string_view name) const;

  // With the schema that the table has at that instant.
  std::shared_ptr<const storage::TableSnapshot> snapshot(const Table& table, const KeyRange& range) const;
  // All of one instant.
  std::vector<std::shared_ptr<const storage::TableSnapshot>> snapshots(std::span<const Rows> wanted) const;
  bool has_rows(const Table& table) const;

  void create(const std::string& name, const Schema& schema, std::vector<std::string> splits);
  void set_enabled(std::string_view name, bool enabled);
  void alter(std::string_view name, const SchemaChange& change);
  // At `row`, or else each region that has rows enough in its middle.
  void split(std::string_view name, const std::optional<std::string>& row);
  // Splits regions until none has more than `bytes` in segments, unless in one row.
  void split_outgrown(uint64_t bytes);
  void drop(std::string_view name);
  void truncate(const std::string& name);
  // Makes the tables that are missing. Whether it returns or throws, the commit's files are seen to.
  void commit(const Commit& commit);
  // Of a commit that keeps its decision.
  bool was_decided(storage::CommitId commit) const;
  void forget_decision(storage::CommitId commit);

  // Tries again to finish or undo the changes that a failing disk left half done.
  void settle();

 private:
  // Tables by name as they are to be. Nothing is no table.
  using States = std::map<std::string, std::optional<Table>>;
  // A step that must happen before those tables take another write.
  struct Remedy {
    std::vector<std::string> tables;
    std::function<void()> step;
  };

  TablePtr later_state_of(const Table& table) const;
  std::vector<std::unique_lock<std::mutex>> lock_changes(const std::vector<std::string>& names);
  Table make_table(const std::string& name, const Schema& schema, std::span<const KeyRange> ranges);
  std::mutex& change_mutex(std::string_view name);
  size_t split_regions(Table table, const std::function<bool(const Table::Region&)>& chosen,
                       const std::optional<std::string>& row);
  bool follow_splits(Table& table) const;
  States decide(const Commit& commit);
  void attach(const States& tables, storage::CommitId commit, bool keeps_decision);
  void save(const std::string& name, const Table* table);
  void record(const States& tables, std::optional<storage::CommitId> decided);
  void publish(const std::string& name, const Table* table);
  void remedy(const std::shared_ptr<const Remedy>& needed);
  void check_settled(std::string_view name) const;

  Environment& environment_;
  Coordinator& coordinator_;
  storage::Store& store_;

  std::array<std::mutex, 64> change_mutexes_;  // tables share them by hash
  std::mutex save_mutex_;
  std::vector<std::string> spent_decisions_;  // keys that the next change removes
  std::set<storage::CommitId> kept_decisions_;

  // Keeps snapshots from being taken while a table changes its schema.
  mutable std::shared_mutex switching_;
  mutable std::mutex mutex_;
  std::map<std::string, TablePtr, std::less<>> tables_;
  std::map<std::string, std::shared_ptr<const Remedy>, std::less<>> remedies_;  // by table
};

}  // namespace rowmill::catalog
