#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "actors/catalog/table.hpp"
#include "kernel/coordinator/coordinator.hpp"
#include "storage/store.hpp"

namespace rowmill::catalog {

using TablePtr = std::shared_ptr<const Table>;

// A job's output, ready to be attached to a table.
struct Commit {
  storage::CommitId id = 0;
  std::string table;
  std::vector<std::string> segments;  // oldest first
  std::vector<std::string> splits;    // for a table that has to be made
  bool replace = false;
  // Given the table as it is at the moment of the commit, or null if there is none, returns the schema that
  // it is to have. It throws to refuse the commit.
  std::function<Schema(const Table*)> admit;
};

// The tables: kept in the coordinator, with their regions in the store. The coordinator has the last word, so
// after a crash at any point each change has happened wholly or not at all. Any thread may call. Lookups do
// not wait for other changes; one table's changes happen one at a time and are durable on return.
class Catalog {
 public:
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
  // Makes the table if it is missing. Whether it returns or throws, the commit's files are seen to.
  void commit(const Commit& commit);

  // Tries again to finish or undo the changes that a failing disk left half done.
  void settle();

 private:
  Table make_table(const std::string& name, const Schema& schema, std::span<const KeyRange> ranges);
  std::mutex& change_mutex(std::string_view name);
  size_t split_regions(Table table, const std::function<bool(const Table::Region&)>& chosen,
                       const std::optional<std::string>& row);
  bool follow_splits(Table& table) const;
  Table decide(const Commit& commit);
  void attach(const Table& table, storage::CommitId commit);
  void save(const std::string& name, const Table* table);
  void record(const std::string& name, const Table* table, std::optional<storage::CommitId> decided);
  void publish(const std::string& name, const Table* table);
  void remedy(const std::string& table, const std::function<void()>& step);
  void check_settled(std::string_view name) const;

  Environment& environment_;
  Coordinator& coordinator_;
  storage::Store& store_;

  std::array<std::mutex, 64> change_mutexes_;  // tables share them by hash
  std::mutex save_mutex_;
  std::vector<std::string> spent_decisions_;  // keys that the next change removes

  // Keeps snapshots from being taken while a table changes its schema.
  mutable std::shared_mutex switching_;
  mutable std::mutex mutex_;
  std::map<std::string, TablePtr, std::less<>> tables_;
  std::map<std::string, std::function<void()>, std::less<>>
      remedies_;  // for the tables that must wait for one
};

}  // namespace rowmill::catalog
