#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/catalog/table.hpp"
#include "kernel/coordinator/coordinator.hpp"

namespace rowmill::catalog {

using TablePtr = std::shared_ptr<const Table>;
using SnapshotPtr = std::shared_ptr<const storage::TableSnapshot>;

// What a commit does to one table.
struct TableChange {
  std::string name;
  std::vector<std::string> segments;  // oldest first
  std::vector<std::string> splits;    // for a table that has to be made
  bool replace = false;
  // Given the table as it is at the moment of the commit, or null if there is none, returns the schema that
  // it is to have. It throws to refuse the commit. It may be asked more than once.
  std::function<Schema(const Table*)> admit;
};

// A job's output, ready to be attached.
struct Commit {
  uint64_t id = 0;
  std::vector<TableChange> tables;  // each another
  bool keeps_decision = false;  // on one machine: until forget_decision, or the first change after a restart

  // In a cluster: the node in whose segment folder each file lies, unless it is this one.
  std::map<std::string, uint64_t> holders;
  // In a cluster: a swap of the coordinator's that is part of the decision. If it fails, so does the commit.
  Coordinator::Entries expected;
  Coordinator::Entries changes;
};

// The tables, of one machine or of a cluster. Any thread may call. Lookups never wait. A change happens
// wholly or not at all, and is durable on return.
class Catalog {
 public:
  struct Rows {
    TablePtr table;
    KeyRange range;
  };

  virtual ~Catalog() = default;

  virtual std::vector<TablePtr> tables() const = 0;
  // Null if there is none.
  virtual TablePtr find(std::string_view name) const = 0;
  // Throws not_found.
  TablePtr at(std::string_view name) const;
  // Also throws if the table is disabled.
  virtual TablePtr usable(std::string_view name) const;

  // With the schema that the table has at that instant. In a cluster this copies the rows' files to this
  // node.
  virtual SnapshotPtr snapshot(const Table& table, const KeyRange& range) const = 0;
  // Together they hold each commit wholly or not at all.
  virtual std::vector<SnapshotPtr> snapshots(std::span<const Rows> wanted) const = 0;
  virtual bool has_rows(const Table& table) const = 0;

  virtual void create(const std::string& name, const Schema& schema, std::vector<std::string> splits) = 0;
  virtual void set_enabled(std::string_view name, bool enabled) = 0;
  virtual void alter(std::string_view name, const SchemaChange& change) = 0;
  // At `row`, or else each region that has rows enough in its middle.
  virtual void split(std::string_view name, const std::optional<std::string>& row) = 0;
  // Splits this node's regions until none has more than `bytes` in segments, unless in one row.
  virtual void split_outgrown(uint64_t bytes) = 0;
  virtual void drop(std::string_view name) = 0;
  void truncate(const std::string& name);

  // Comes before the first of a commit's files is written, and is followed by commit() or abort(). In a
  // cluster the commit is aborted if this node is lost.
  virtual void begin(uint64_t commit) = 0;
  // Makes the tables that are missing. Whether it returns or throws, the commit's files are seen to.
  virtual void commit(const Commit& commit) = 0;
  // Removes the commit's files, on every node.
  virtual void abort(uint64_t commit) = 0;
  // Of a commit that keeps its decision.
  virtual bool was_decided(uint64_t commit) const = 0;
  virtual void forget_decision(uint64_t commit) = 0;
  // Tries again to finish or undo the changes that a failure left half done.
  virtual void settle() = 0;

 private:
  // Throws if what it knows of the tables may be old.
  virtual void check_in_touch() const {}
};

}  // namespace rowmill::catalog
