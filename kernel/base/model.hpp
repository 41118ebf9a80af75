// The data model, as clients, the wire and the store share it.
#pragma once

#include <rowmill/cell_kind.hpp>
#include <rowmill/fields.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// As a timestamp to write: the time of the write.
inline constexpr int64_t timestamp_now = ROWMILL_NOW;

// Rows from `start` up to, but not including, `stop`. An empty bound is no bound.
struct KeyRange {
  std::string start;
  std::string stop;
  ROWMILL_FIELDS(start, stop)

  static KeyRange prefixed(std::string_view prefix);
  static KeyRange only(std::string_view row);
  bool empty() const { return !stop.empty() && start >= stop; }
  bool contains(std::string_view row) const { return row >= start && (stop.empty() || row < stop); }
  // Whether it has a row in common with first..last, both included.
  bool touches(std::string_view first, std::string_view last) const;
  KeyRange intersect(const KeyRange& other) const;
  bool operator==(const KeyRange&) const = default;
};

// A whole family, or one column of it.
struct ColumnSelector {
  std::string family;
  std::optional<std::string> qualifier;
  ROWMILL_FIELDS(family, qualifier)

  // "F" or "F:Q", cut at the first colon.
  static ColumnSelector parse(std::string_view name);
  bool operator==(const ColumnSelector&) const = default;
};

struct Family {
  std::string name;
  uint32_t versions = 1;
  uint32_t min_versions = 0;
  std::optional<uint32_t> ttl_seconds;
  std::map<std::string, Type> types;  // by qualifier
  ROWMILL_FIELDS(name, versions, min_versions, ttl_seconds, types)
  bool operator==(const Family&) const = default;
};

struct Schema {
  std::vector<Family> families;  // ordered by name
  ROWMILL_FIELDS(families)

  const Family* find(std::string_view family) const;
  // Throws not_found, naming the families that there are.
  const Family& at(std::string_view family) const;
  // The family, added in its place if it is missing.
  Family& ensure(std::string_view family);
  // Nothing if the column has no declared type.
  std::optional<Type> type_of(std::string_view family, std::string_view qualifier) const;
  bool operator==(const Schema&) const = default;
};

// Settings for a family, which is added if it is missing. What is not given stays as it is.
struct FamilyChange {
  std::string name;
  std::optional<uint32_t> versions;
  std::optional<uint32_t> min_versions;
  std::optional<uint32_t> ttl_seconds;               // 0: for ever
  std::map<std::string, std::optional<Type>> types;  // by qualifier; nothing removes the declaration
  ROWMILL_FIELDS(name, versions, min_versions, ttl_seconds, types)
};

struct SchemaChange {
  std::vector<std::string> dropped_families;
  std::vector<FamilyChange> families;
  ROWMILL_FIELDS(dropped_families, families)

  // Throws if the result is not a valid schema.
  Schema applied_to(Schema schema) const;
};

// What a get, a scan or a job reads.
struct ScanSpec {
  KeyRange range;
  std::vector<ColumnSelector> columns;  // empty: all
  std::vector<std::string> filters;     // in HBase's filter language; a row must pass each
  uint32_t versions = 1;
  int64_t min_timestamp = 0;
  int64_t max_timestamp = timestamp_now;  // not included
  bool reversed = false;                  // the same rows, last first; not for jobs
  ROWMILL_FIELDS(range, columns, filters, versions, min_timestamp, max_timestamp, reversed)

  // What both read. Nothing if they have no column in common.
  std::optional<ScanSpec> narrowed_by(const ScanSpec& other) const;
  bool operator==(const ScanSpec&) const = default;
};

// A put or a delete. A delete of a family has no qualifier; with no family either, it covers every family.
struct Mutation {
  CellKind kind = CellKind::put;
  std::string family;
  std::string qualifier;
  int64_t timestamp = timestamp_now;
  std::string value;
  ROWMILL_FIELDS(kind, family, qualifier, timestamp, value)
};

// Applied atomically, in order. A delete_version at timestamp_now deletes the column's newest version.
struct RowMutations {
  std::string row;
  std::vector<Mutation> mutations;
  ROWMILL_FIELDS(row, mutations)
};

enum class Relation : uint8_t { equal, not_equal, less, less_or_equal, greater, greater_or_equal };

// What a row must be like for an operation to apply. With a filter: some cell of the row passes it.
// Otherwise `value` compares so with the column's newest value, in that order. As in HBase, an empty `value`
// equals an absent or empty cell, and an absent cell fails every comparison with any other value.
struct Condition {
  std::string family;
  std::string qualifier;
  Relation relation = Relation::equal;
  std::string value;
  std::string filter;
  ROWMILL_FIELDS(family, qualifier, relation, value, filter)
};

enum class UpdateKind : uint8_t {
  increment,  // adds `amount` to a long, wrapping around; an absent cell is 0
  append,     // adds `suffix` to the end; an absent cell is empty
};

// A put whose value is made from the column's newest one.
struct Update {
  UpdateKind kind = UpdateKind::increment;
  std::string family;
  std::string qualifier;
  int64_t amount = 0;
  std::string suffix;
  ROWMILL_FIELDS(kind, family, qualifier, amount, suffix)
};

// Atomic: if the condition holds, the mutations and then the updates apply, in order.
struct RowOperation {
  std::string row;
  std::optional<Condition> condition;
  std::vector<Mutation> mutations;
  std::vector<Update> updates;
  ROWMILL_FIELDS(row, condition, mutations, updates)
};

struct RowResult {
  std::string row;
  bool applied = true;              // false if the condition did not hold
  std::vector<std::string> values;  // the stored bytes that each update wrote
  ROWMILL_FIELDS(row, applied, values)
  bool operator==(const RowResult&) const = default;
};

// Names one request of one client, so that a retry can be told from a new request. A client's numbers rise.
struct RequestId {
  uint64_t client = 0;  // 0: the request is never retried
  uint64_t number = 0;
  bool retry = false;  // it was sent before; matters only once a region has forgotten the client altogether
  ROWMILL_FIELDS(client, number, retry)
};

// A table's name is NAME or NAMESPACE:NAME. This is the name that it goes by: without the namespace
// `default`.
std::string_view plain_table_name(std::string_view name);
std::string_view namespace_of(std::string_view table);

// Each throws an Error that states the rule that was broken.
void check_table_name(std::string_view name);
void check_snapshot_name(std::string_view name);
void check_family_name(std::string_view name);
void check_row_key(std::string_view row);
void check_schema(const Schema& schema);
void check_scan(const ScanSpec& scan, const Schema& schema);
void check_mutations(const RowMutations& row, const Schema& schema);
void check_operation(const RowOperation& operation, const Schema& schema);
void check_cell_size(std::string_view row, std::string_view family, std::string_view qualifier,
                     std::string_view value);

}  // namespace rowmill
