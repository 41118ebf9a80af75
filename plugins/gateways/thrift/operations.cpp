#include "plugins/gateways/thrift/operations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

// A batch may take more bytes on its way to the daemon than it came in, so a huge one goes in parts.
constexpr size_t part_bytes = size_t{32} << 20;
constexpr size_t mutation_overhead_bytes = 80;

size_t bytes_of(const RowMutations& row) {
  size_t bytes = row.row.size();
  for (const Mutation& mutation : row.mutations)
    bytes +=
        mutation.family.size() + mutation.qualifier.size() + mutation.value.size() + mutation_overhead_bytes;
  return bytes;
}

}  // namespace

void check_attributes(const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    if (name == "_ttl") refuse_feature("a time to live for one cell; set one on the family");
    if (name == "VISIBILITY") refuse_feature("visibility labels");
    if (name == "acl") refuse_feature("access control lists");
    if (name == "_raw_" && value != std::string(1, '\0')) refuse_feature("raw scans");
  }
}

std::vector<ColumnSelector> columns_to_read(std::vector<ColumnSelector> named) {
  std::vector<ColumnSelector> columns;
  std::set<std::string> settled;
  std::set<std::string> by_column;
  std::ranges::reverse(named);
  for (ColumnSelector& column : named) {
    if (settled.contains(column.family)) continue;
    (column.qualifier ? by_column : settled).insert(column.family);
    if (column.qualifier || !by_column.contains(column.family)) columns.push_back(std::move(column));
  }
  return columns;
}

KeyRange range_to_scan(std::string start, std::string stop, bool reversed) {
  if (!start.empty() && start == stop) return KeyRange::only(start);
  if (!reversed) return {std::move(start), std::move(stop)};
  const auto after = [](const std::string& row) { return row.empty() ? row : row + '\0'; };
  return {after(stop), after(start)};
}

uint32_t versions_of(int32_t count) { return static_cast<uint32_t>(std::max(count, 0)); }

void write_rows(Session& session, const std::string& table, std::vector<RowMutations> rows) {
  std::erase_if(rows, [](const RowMutations& row) { return row.mutations.empty(); });
  auto begin = rows.begin();
  do {
    auto end = begin;
    for (size_t bytes = 0; end != rows.end() && ((bytes += bytes_of(*end)) <= part_bytes || end == begin);)
      ++end;
    session.table(table).write({std::make_move_iterator(begin), std::make_move_iterator(end)}).wait();
    begin = end;
  } while (begin != rows.end());
}

// The store answers with the values alone, so the timestamps take a read.
Rows update_row(Session& session, const std::string& table, RowOperation operation) {
  struct Written {
    std::vector<Update> updates;
    std::vector<std::string> values;
  };
  const auto written = std::make_shared<Written>(Written{operation.updates});
  Rows rows{.rows = {{operation.row}}, .pages = {written}};
  written->values = session.table(table).apply(std::move(operation)).values;

  std::map<std::pair<std::string_view, std::string_view>, PageCell> cells;
  ScanSpec stamps{.filters = {"KeyOnlyFilter()"}};
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  for (size_t index = 0; index < written->updates.size(); ++index) {
    const Update& update = written->updates[index];
    cells[{update.family, update.qualifier}] = {
        {}, update.family, update.qualifier, now, written->values.at(index)};
    stamps.columns.push_back({update.family, update.qualifier});
  }
  try {
    for (const client::Cell& stored : session.table(table).get(rows.rows[0].key, std::move(stamps)))
      cells.at({stored.family, stored.qualifier}).timestamp = stored.timestamp;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the update has applied, and must not seem to fail
  }
  for (const auto& entry : cells) rows.cells.push_back(entry.second);
  rows.rows[0].end = rows.cells.size();
  return rows;
}

std::vector<std::string> table_names(Session& session) {
  return session.link().call(wire::ListTables{}).tables;
}

bool is_available(Session& session, const std::string& table) {
  return session.table(table).exists() && session.table(table).describe().enabled;
}

void switch_table(Session& session, const std::string& table, bool enabled) {
  if (session.table(table).describe().enabled == enabled) {
    throw Error(ErrorCode::conflict,
                fmt::format("table {} is {} already", quote(table), enabled ? "enabled" : "disabled"));
  }
  session.table(table).set_enabled(enabled);
}

Schema schema_of(const std::vector<Family>& families) {
  std::map<std::string_view, const Family*> by_name;
  for (const Family& family : families) by_name[family.name] = &family;
  Schema schema;
  for (const auto& entry : by_name) schema.families.push_back(*entry.second);
  return schema;
}

std::optional<uint32_t> ttl_from_hbase(int32_t seconds) {
  return seconds <= 0 || seconds == INT32_MAX ? std::nullopt : std::optional<uint32_t>(seconds);
}

int32_t to_hbase_int(std::optional<uint32_t> count_or_ttl) {
  return static_cast<int32_t>(std::min<uint32_t>(count_or_ttl.value_or(INT32_MAX), INT32_MAX));
}

const wire::RegionInfo& region_of(const wire::TableInfo& table, std::string_view row) {
  return *std::ranges::partition_point(table.regions, [&](const wire::RegionInfo& region) {
    return !region.range.stop.empty() && region.range.stop <= row;
  });
}

}  // namespace rowmill::thrift
