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

// One for each column, in column order. The store makes and returns a whole value for every update.
std::vector<Update> merged(std::vector<Update> updates) {
  const auto column = [](const Update& update) { return std::tie(update.family, update.qualifier); };
  std::ranges::stable_sort(updates, {}, column);
  std::vector<Update> each;
  for (Update& update : updates) {
    if (each.empty() || column(each.back()) != column(update)) {
      each.push_back(std::move(update));
      continue;
    }
    each.back().suffix += update.suffix;
    each.back().amount = static_cast<int64_t>(static_cast<uint64_t>(each.back().amount) +
                                              static_cast<uint64_t>(update.amount));
  }
  return each;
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
Rows update_row(Session& session, const std::string& table, RowOperation operation, bool wants_result) {
  operation.updates = merged(std::move(operation.updates));
  if (!wants_result) {
    session.table(table).apply(std::move(operation));
    return {.rows = {{}}};
  }
  struct Written {
    std::vector<Update> updates;
    std::vector<std::string> values;
  };
  const auto written = std::make_shared<Written>(Written{operation.updates});
  Rows rows{.rows = {{operation.row, 0, operation.updates.size()}}, .pages = {written}};
  const size_t limit = session.gateway().limits().message_bytes;
  const auto fits = [&](const auto& value_bytes) {
    size_t bytes = envelope_bytes + rows.rows[0].key.size() + overhead_bytes;
    for (size_t index = 0; const Update& update : written->updates)
      bytes += update.family.size() + update.qualifier.size() + value_bytes(index++) + overhead_bytes;
    return bytes <= limit;
  };
  const auto least_value_bytes = [&](size_t index) {
    const Update& update = written->updates[index];
    return update.kind == UpdateKind::increment ? sizeof(int64_t) : update.suffix.size();
  };
  if (!fits(least_value_bytes)) {
    throw Error(
        ErrorCode::invalid,
        fmt::format("nothing was changed, since the reply would be over the limit of {} bytes; change "
                    "less at once, or raise thrift-max-message",
                    limit));
  }
  written->values = session.table(table).apply(std::move(operation)).values;
  if (!fits([&](size_t index) { return written->values.at(index).size(); })) {
    throw Error(ErrorCode::invalid,
                fmt::format("the append was applied, so do not repeat it, but its new values are over the "
                            "limit of {} bytes for a reply; to read them, raise thrift-max-message",
                            limit));
  }

  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  ScanSpec stamps{.filters = {"KeyOnlyFilter()"}};
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  for (const Update& update : written->updates) {
    const size_t index = rows.cells.size();
    places[{update.family, update.qualifier}] = index;
    rows.cells.push_back({{}, update.family, update.qualifier, now, written->values.at(index)});
    stamps.columns.push_back({update.family, update.qualifier});
  }
  try {
    for (const client::Cell& stored : session.table(table).get(rows.rows[0].key, std::move(stamps)))
      rows.cells[places.at({stored.family, stored.qualifier})].timestamp = stored.timestamp;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the update has applied, and must not seem to fail
  }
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
