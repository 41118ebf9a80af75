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

#include "actors/catalog/catalog.hpp"
#include "kernel/coordinator/coordinator.hpp"
#include "storage/store.hpp"

namespace rowmill::catalog {

// The tables of a store on one machine: kept in the coordinator, with their regions in the store. The
// coordinator has the last word, so after a crash at any point each change has happened wholly or not at all.
class LocalCatalog final : public Catalog {
 public:
  // Settles what a crash left half done.
  LocalCatalog(Environment& environment, Coordinator& coordinator, storage::Store& store);

  std::vector<TablePtr> tables() const override;
  TablePtr find(std::string_view name) const override;
  // Also throws if the table waits for settle().
  TablePtr usable(std::string_view name) const override;
  SnapshotPtr snapshot(const Table& table, const KeyRange& range) const override;
  std::vector<SnapshotPtr> snapshots(std::span<const Rows> wanted) const override;
  bool has_rows(const Table& table) const override;

  void create(const std::string& name, const Schema& schema, std::vector<std::string> splits) override;
  void set_enabled(std::string_view name, bool enabled) override;
  void alter(std::string_view name, const SchemaChange& change) override;
  void split(std::string_view name, const std::optional<std::string>& row) override;
  void split_outgrown(uint64_t bytes) override;
  void drop(std::string_view name) override;

  void begin(storage::CommitId /*commit*/) override {}
  void commit(const Commit& commit) override;
  void abort(storage::CommitId commit) override { store_.abort(commit); }
  bool was_decided(storage::CommitId commit) const override;
  void forget_decision(storage::CommitId commit) override;
  void settle() override;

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
