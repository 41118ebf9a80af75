// The calls of thrift1.thrift.
#include <fmt/format.h>
#include <thrift1_types.h>

#include "plugins/gateways/thrift/filter_string.hpp"
#include "plugins/gateways/thrift/method.hpp"
#include "plugins/gateways/thrift/operations.hpp"
#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

// A list<Row>, without the rows that are missing.
struct RowList {
  Rows rows;
  bool sorted = false;
};

}  // namespace

template <>
struct Codec<RowList> {
  static constexpr WireType type = WireType::T_LIST;

  static void write(Protocol& out, const RowList& list) {
    std::string text;
    const auto write_name = [&](const PageCell& cell) {
      out.writeBinary(text.assign(cell.family).append(1, ':').append(cell.qualifier));
    };
    const auto write_cell = [&](const PageCell& cell) {
      StructWriter(out).field(1, text.assign(cell.value)).field(2, cell.timestamp).end();
    };
    const auto write_map = [&](std::span<const PageCell> cells) {
      out.writeMapBegin(WireType::T_STRING, WireType::T_STRUCT, static_cast<uint32_t>(cells.size()));
      for (const PageCell& cell : cells) {
        write_name(cell);
        write_cell(cell);
      }
      out.writeMapEnd();
    };
    const auto write_sorted = [&](std::span<const PageCell> cells) {
      write_list(out, WireType::T_STRUCT, cells.size(), [&](size_t index) {
        StructWriter(out)
            .field(1, WireType::T_STRING, [&] { write_name(cells[index]); })
            .field(2, WireType::T_STRUCT, [&] { write_cell(cells[index]); })
            .end();
      });
    };
    write_list(out, WireType::T_STRUCT, list.rows.rows.size(), [&](size_t index) {
      const Rows::Row& row = list.rows.rows[index];
      StructWriter fields(out);
      fields.field(1, row.key);
      if (list.sorted) {
        fields.field(3, WireType::T_LIST, [&] { write_sorted(list.rows.cells_of(row)); });
      } else {
        fields.field(2, WireType::T_MAP, [&] { write_map(list.rows.cells_of(row)); });
      }
      fields.end();
    });
  }
};

namespace {

using Bytes = const std::string&;
using Names = const std::vector<std::string>&;
using Extras = const Attributes&;

constexpr int64_t any_time = timestamp_now;

// Reads

ScanSpec selection(Names columns, int64_t before, Extras attributes) {
  check_attributes(attributes);
  std::vector<ColumnSelector> named(columns.size());
  std::ranges::transform(columns, named.begin(), ColumnSelector::parse);
  return {.columns = columns_to_read(std::move(named)), .max_timestamp = before};
}

std::vector<v1::Cell> cells_of(const Rows& rows) {
  std::vector<v1::Cell> cells(rows.cells.size());
  for (size_t index = 0; index < cells.size(); ++index) {
    cells[index].value = rows.cells[index].value;
    cells[index].timestamp = rows.cells[index].timestamp;
  }
  return cells;
}

std::vector<v1::Cell> get_versions(Session& session, Bytes table, Bytes row, Bytes column, int64_t before,
                                   int32_t versions, Extras attributes) {
  ScanSpec what = selection({column}, before, attributes);
  what.versions = versions_of(versions);
  return cells_of(session.get(table, {{std::move(what), {row}}}));
}

RowList get_rows(Session& session, Bytes table, Names rows, Names columns, int64_t before,
                 Extras attributes) {
  Rows found = session.get(table, {{selection(columns, before, attributes), rows}});
  std::erase_if(found.rows, [](const Rows::Row& row) { return row.begin == row.end; });
  return {std::move(found)};
}

int32_t open_range(Session& session, Bytes table, Bytes start, Bytes stop, Names columns, int64_t before,
                   Extras attributes) {
  ScanSpec what = selection(columns, before, attributes);
  what.range = range_to_scan(start, stop, false);
  return session.open_scanner({table, std::move(what)}, {});
}

int32_t open_prefix(Session& session, Bytes table, Bytes prefix, Names columns, Extras attributes) {
  const KeyRange range = KeyRange::prefixed(prefix);
  return open_range(session, table, range.start, range.stop, columns, any_time, attributes);
}

int32_t open_scan(Session& session, Bytes table, const v1::Scan& scan, Extras attributes) {
  ScanSpec what = selection(scan.columns, scan.__isset.before ? scan.before : any_time, attributes);
  what.range = range_to_scan(scan.start, scan.stop, scan.reversed);
  what.reversed = scan.reversed;
  what.filters = filters_from_string(scan.filter);
  return session.open_scanner({table, std::move(what)}, {scan.cells_per_result, scan.sorted});
}

RowList next_rows(Session& session, int32_t scanner, int32_t count) {
  return {session.next_rows(scanner, count), session.shape_of(scanner).sorted};
}

void close_scanner(Session& session, int32_t scanner) {
  session.shape_of(scanner);
  session.close_scanner(scanner);
}

// Writes

ColumnSelector one_column(Bytes name) {
  ColumnSelector column = ColumnSelector::parse(name);
  if (column.qualifier) return column;
  throw Error(ErrorCode::invalid,
              fmt::format("{} is not a column; write FAMILY:QUALIFIER, where only the colon is needed for an "
                          "empty qualifier",
                          quote(name)));
}

Mutation put_of(Bytes column, std::string value, int64_t timestamp) {
  auto [family, qualifier] = one_column(column);
  return {CellKind::put, std::move(family), std::move(*qualifier), timestamp, std::move(value)};
}

Mutation delete_of(Bytes column, int64_t up_to) {
  return client::deletes_of({ColumnSelector::parse(column)}, client::Versions::up_to, up_to).front();
}

RowMutations mutations_of(std::string row, std::vector<v1::Change>& changes, int64_t timestamp) {
  return checking_arguments([&] {
    check_row_key(row);
    RowMutations mutations{std::move(row)};
    mutations.mutations.reserve(changes.size());
    for (v1::Change& change : changes) {
      mutations.mutations.push_back(change.deletes
                                        ? delete_of(change.column, timestamp)
                                        : put_of(change.column, std::move(change.value), timestamp));
    }
    return mutations;
  });
}

void mutate_row(Session& session, Bytes table, Bytes row, std::vector<v1::Change> changes, int64_t timestamp,
                Extras attributes) {
  check_attributes(attributes);
  std::vector<RowMutations> rows;
  rows.push_back(mutations_of(row, changes, timestamp));
  write_rows(session, table, std::move(rows));
}

void mutate_rows(Session& session, Bytes table, std::vector<v1::RowChanges> batch, int64_t timestamp,
                 Extras attributes) {
  check_attributes(attributes);
  std::vector<RowMutations> rows;
  rows.reserve(batch.size());
  for (v1::RowChanges& row : batch) rows.push_back(mutations_of(std::move(row.row), row.changes, timestamp));
  write_rows(session, table, std::move(rows));
}

// No argument has the number 4.
bool check_and_put(Session& session, Bytes table, Bytes row, Bytes column, Bytes /*unused*/, Bytes expected,
                   const v1::Change& change, Extras attributes) {
  check_attributes(attributes);
  RowOperation operation = checking_arguments([&] {
    check_row_key(row);
    if (change.deletes) throw Error(ErrorCode::invalid, "checkAndPut cannot delete");
    const ColumnSelector tested = one_column(column);
    return RowOperation{row,
                        Condition{tested.family, *tested.qualifier, Relation::equal, expected},
                        {put_of(change.column, change.value, timestamp_now)}};
  });
  return session.table(table).apply(std::move(operation)).applied;
}

void delete_column(Session& session, Bytes table, Bytes row, Bytes column, int64_t up_to, Extras attributes) {
  check_attributes(attributes);
  session.table(table).mutate(row, {delete_of(column, up_to)});
}

void delete_row(Session& session, Bytes table, Bytes row, int64_t up_to, Extras attributes) {
  check_attributes(attributes);
  session.table(table).mutate(row, client::deletes_of({}, client::Versions::up_to, up_to));
}

int64_t add(Session& session, Bytes table, Bytes row, Bytes name, int64_t amount) {
  const ColumnSelector column = ColumnSelector::parse(name);
  return session.table(table).increment(row, column.family, column.qualifier.value_or(""), amount);
}

// Neighbours of one table go in one request, and so share a sync of the log.
void increment_rows(Session& session, const std::vector<v1::Increment>& increments) {
  for (auto next = increments.begin(); next != increments.end();) {
    const std::string& table = next->table;
    std::vector<RowOperation> operations;
    for (; next != increments.end() && next->table == table; ++next) {
      const auto [family, qualifier] = one_column(next->column);
      operations.push_back(
          {.row = next->row, .updates = {{UpdateKind::increment, family, *qualifier, next->amount}}});
    }
    const wire::Results results = session.table(table).operate(std::move(operations)).wait();
    if (!results.failures.empty()) throw client::to_error(results.failures.begin()->second);
  }
}

std::vector<v1::Cell> append(Session& session, const v1::Append& request) {
  if (request.columns.size() != request.suffixes.size())
    throw Error(ErrorCode::invalid, "an append needs as many values as columns");
  RowOperation operation{request.row};
  for (size_t index = 0; index < request.columns.size(); ++index) {
    const auto [family, qualifier] = one_column(request.columns[index]);
    operation.updates.push_back({UpdateKind::append, family, *qualifier, 0, request.suffixes[index]});
  }
  return cells_of(update_row(session, request.table, std::move(operation)));
}

// Tables

void create_table(Session& session, Bytes table, const std::vector<v1::Family>& descriptions) {
  std::vector<Family> families;
  families.reserve(descriptions.size());
  for (const v1::Family& family : descriptions) {
    families.push_back({.name = ColumnSelector::parse(family.name).family,
                        .versions = versions_of(family.versions),
                        .ttl_seconds = ttl_from_hbase(family.ttl_seconds)});
  }
  try {
    checking_arguments([&] { session.table(table).create(schema_of(families)); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::conflict || !session.table(table).exists()) throw;
    throw Refusal(Thrown::name_taken, "table name already in use: " + quote(table));
  }
}

std::map<std::string, bool> table_states(Session& session) {
  std::map<std::string, bool> states;
  for (const std::string& table : table_names(session))
    states[table] = session.table(table).describe().enabled;
  return states;
}

// A region's name is TABLE,START,ID.
std::string table_in(Bytes region_name) { return region_name.substr(0, region_name.find(',')); }

void compact(Session& session, Bytes table_or_region) { session.table(table_in(table_or_region)).compact(); }

std::map<std::string, v1::Family> families_of(Session& session, Bytes table) {
  std::map<std::string, v1::Family> families;
  for (const Family& family : session.table(table).describe().schema.families) {
    v1::Family& described = families[family.name + ':'];
    described.name = family.name + ':';
    described.versions = to_hbase_int(family.versions);
    described.ttl_seconds = to_hbase_int(family.ttl_seconds);
  }
  return families;
}

v1::Region describe_region(const ServerAddress& server, Bytes table, const wire::RegionInfo& info) {
  v1::Region region;
  region.start = info.range.start;
  region.stop = info.range.stop;
  region.id = static_cast<int64_t>(info.id);
  region.name = fmt::format("{},{},{}", table, region.start, region.id);
  region.host = server.host;
  region.port = server.port;
  return region;
}

std::vector<v1::Region> regions_of(Session& session, Bytes table) {
  std::vector<v1::Region> regions;
  if (!session.table(table).exists()) return regions;
  const wire::TableInfo info = session.table(table).describe();
  const ServerAddress server = session.server_address();
  for (const wire::RegionInfo& region : info.regions)
    regions.push_back(describe_region(server, info.table, region));
  return regions;
}

v1::Region find_region(Session& session, Bytes name) {
  const wire::TableInfo info = session.table(table_in(name)).describe();
  const std::string rest = name.substr(std::min(name.find(','), name.size() - 1) + 1);
  return describe_region(session.server_address(), info.table,
                         region_of(info, rest.substr(0, rest.rfind(','))));
}

std::vector<Method> read_methods() {
  return {
      {"get",
       [](Session& session, Bytes table, Bytes row, Bytes column, Extras attributes) {
         return get_versions(session, table, row, column, any_time, 1, attributes);
       }},
      {"getVer",
       [](Session& session, Bytes table, Bytes row, Bytes column, int32_t versions, Extras attributes) {
         return get_versions(session, table, row, column, any_time, versions, attributes);
       }},
      {"getVerTs", get_versions},
      {"getRow", [](Session& session, Bytes table, Bytes row,
                    Extras attributes) { return get_rows(session, table, {row}, {}, any_time, attributes); }},
      {"getRowTs", [](Session& session, Bytes table, Bytes row, int64_t before,
                      Extras attributes) { return get_rows(session, table, {row}, {}, before, attributes); }},
      {"getRowWithColumns",
       [](Session& session, Bytes table, Bytes row, Names columns, Extras attributes) {
         return get_rows(session, table, {row}, columns, any_time, attributes);
       }},
      {"getRowWithColumnsTs",
       [](Session& session, Bytes table, Bytes row, Names columns, int64_t before, Extras attributes) {
         return get_rows(session, table, {row}, columns, before, attributes);
       }},
      {"getRows", [](Session& session, Bytes table, Names rows,
                     Extras attributes) { return get_rows(session, table, rows, {}, any_time, attributes); }},
      {"getRowsTs", [](Session& session, Bytes table, Names rows, int64_t before,
                       Extras attributes) { return get_rows(session, table, rows, {}, before, attributes); }},
      {"getRowsWithColumns",
       [](Session& session, Bytes table, Names rows, Names columns, Extras attributes) {
         return get_rows(session, table, rows, columns, any_time, attributes);
       }},
      {"getRowsWithColumnsTs", get_rows},
      {"scannerOpenWithScan", open_scan},
      {"scannerOpen",
       [](Session& session, Bytes table, Bytes start, Names columns, Extras attributes) {
         return open_range(session, table, start, "", columns, any_time, attributes);
       }},
      {"scannerOpenTs",
       [](Session& session, Bytes table, Bytes start, Names columns, int64_t before, Extras attributes) {
         return open_range(session, table, start, "", columns, before, attributes);
       }},
      {"scannerOpenWithStop",
       [](Session& session, Bytes table, Bytes start, Bytes stop, Names columns, Extras attributes) {
         return open_range(session, table, start, stop, columns, any_time, attributes);
       }},
      {"scannerOpenWithStopTs", open_range},
      {"scannerOpenWithPrefix", open_prefix},
      {"scannerGet", [](Session& session, int32_t scanner) { return next_rows(session, scanner, 1); }},
      {"scannerGetList", next_rows},
      {"scannerClose", close_scanner},
  };
}

std::vector<Method> write_methods() {
  return {
      {"mutateRow",
       [](Session& session, Bytes table, Bytes row, std::vector<v1::Change> changes, Extras attributes) {
         mutate_row(session, table, row, std::move(changes), timestamp_now, attributes);
       }},
      {"mutateRowTs", mutate_row},
      {"mutateRows",
       [](Session& session, Bytes table, std::vector<v1::RowChanges> batch, Extras attributes) {
         mutate_rows(session, table, std::move(batch), timestamp_now, attributes);
       }},
      {"mutateRowsTs", mutate_rows},
      {"checkAndPut", check_and_put},
      {"deleteAll",
       [](Session& session, Bytes table, Bytes row, Bytes column, Extras attributes) {
         delete_column(session, table, row, column, timestamp_now, attributes);
       }},
      {"deleteAllTs", delete_column},
      {"deleteAllRow", [](Session& session, Bytes table, Bytes row,
                          Extras attributes) { delete_row(session, table, row, timestamp_now, attributes); }},
      {"deleteAllRowTs", delete_row},
      {"atomicIncrement", add},
      {"increment", [](Session& session, const v1::Increment& one) { increment_rows(session, {one}); }},
      {"incrementRows", increment_rows},
      {"append", append},
  };
}

}  // namespace

std::vector<Method> thrift1_methods() {
  const auto is_enabled = [](Session& session, Bytes table) {
    return session.table(table).describe().enabled;
  };
  std::vector<Method> methods = {
      {"getTableNames", table_names},
      {"getTableNamesWithIsTableEnabled", table_states},
      {"createTable", create_table},
      {"deleteTable", [](Session& session, Bytes table) { session.table(table).drop(); }},
      {"enableTable", [](Session& session, Bytes table) { switch_table(session, table, true); }},
      {"disableTable", [](Session& session, Bytes table) { switch_table(session, table, false); }},
      {"isTableEnabled", is_enabled},
      {"isTableAvailable", is_available},
      {"compact", compact},
      {"majorCompact", compact},
      {"getColumnDescriptors", families_of},
      {"getTableRegions", regions_of},
      {"getRegionInfo", find_region},
      {"getThriftServerType", [](Session& /*session*/) { return int32_t{1}; }},
      {"getClusterId", [](Session& session) { return session.gateway().cluster_id(); }},
  };
  for (const std::vector<Method>& more : {read_methods(), write_methods()})
    methods.insert(methods.end(), more.begin(), more.end());
  return methods;
}

}  // namespace rowmill::thrift
