// The data model, as clients, the wire and the store share it.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/types.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/fields.hpp"

namespace rowmill {

// As a timestamp to write: the time of the write.
inline constexpr int64_t timestamp_now = ROWMILL_NOW;

// HBase's type codes.
enum class CellKind : uint8_t {
  put = 4,
  delete_version = 8,          // the column's version at exactly this timestamp
  delete_family_version = 10,  // the family's cells at exactly this timestamp
  delete_column = 12,          // the column's versions up to this timestamp
  delete_family = 14,          // the family's cells up to this timestamp
};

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

// Applied atomically, in order.
struct RowMutations {
  std::string row;
  std::vector<Mutation> mutations;
  ROWMILL_FIELDS(row, mutations)
};

// Names one request of one client, so that a retry can be told from a new request.
struct RequestId {
  uint64_t client = 0;
  uint64_t number = 0;
  ROWMILL_FIELDS(client, number)
};

// Each throws an Error that states the rule that was broken.
void check_table_name(std::string_view name);
void check_family_name(std::string_view name);
void check_row_key(std::string_view row);
void check_schema(const Schema& schema);
void check_scan(const ScanSpec& scan, const Schema& schema);
void check_mutations(const RowMutations& row, const Schema& schema);

}  // namespace rowmill
