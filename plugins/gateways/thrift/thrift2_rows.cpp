// The calls of thrift2.thrift that read and write rows.
#include <fmt/format.h>
#include <thrift2_types.h>

#include "plugins/gateways/thrift/filter_string.hpp"
#include "plugins/gateways/thrift/java_filter.hpp"
#include "plugins/gateways/thrift/method.hpp"
#include "plugins/gateways/thrift/operations.hpp"
#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

void write_row(Protocol& out, const Rows& rows, const Rows::Row& row, std::string& text) {
  const std::span<const PageCell> cells = rows.cells_of(row);
  const auto write_cell = [&](size_t index) {
    StructWriter fields(out);
    fields.field(1, text.assign(cells[index].family));
    fields.field(2, text.assign(cells[index].qualifier));
    fields.field(3, text.assign(cells[index].value));
    fields.field(4, cells[index].timestamp).field(6, static_cast<int8_t>(CellKind::put)).end();
  };
  StructWriter fields(out);
  if (!cells.empty()) fields.field(1, row.key);
  fields.field(2, WireType::T_LIST, [&] { write_list(out, WireType::T_STRUCT, cells.size(), write_cell); });
  fields.field(3, false).field(4, row.partial).end();
}

// A Row.
struct OneRow {
  Rows rows;

  void write(Protocol* out) const {
    std::string text;
    write_row(*out, rows, rows.rows.front(), text);
  }
};

}  // namespace

// A list<Row>.
template <>
struct Codec<Rows> {
  static constexpr WireType type = WireType::T_LIST;

  static void write(Protocol& out, const Rows& rows) {
    std::string text;
    write_list(out, WireType::T_STRUCT, rows.rows.size(),
               [&](size_t index) { write_row(out, rows, rows.rows[index], text); });
  }
};

namespace {

using Bytes = const std::string&;

// Reads

// `read` is a Get or a Scan.
ScanSpec selection(const auto& read) {
  check_attributes(read.attributes);
  if (!read.labels.names.empty()) refuse_feature("visibility labels");
  std::vector<ColumnSelector> named;
  named.reserve(read.columns.size());
  for (const v2::Column& column : read.columns)
    named.push_back(
        {column.family, column.__isset.qualifier ? std::optional(column.qualifier) : std::nullopt});
  ScanSpec what{.columns = columns_to_read(std::move(named)),
                .filters = read.__isset.java_filter ? filters_from_java(read.java_filter)
                                                    : filters_from_string(read.filter),
                .versions = versions_of(read.versions)};
  if (read.__isset.times)
    std::tie(what.min_timestamp, what.max_timestamp) = std::tie(read.times.min, read.times.max);
  return what;
}

Rows read_rows(Session& session, Bytes table, const std::vector<v2::Get>& gets, bool with_values) {
  std::vector<Lookup> lookups;
  for (const v2::Get& get : gets) {
    ScanSpec what = selection(get);
    if (get.__isset.timestamp) {
      what.min_timestamp = get.timestamp;
      what.max_timestamp = std::min(get.timestamp, timestamp_now - 1) + 1;
    }
    const Window window{std::max(get.family_offset, 0), get.family_limit, !with_values || get.existence_only};
    if (window.existence_only) {
      if (what.filters.empty() && window.offset == 0) what.filters.emplace_back("FirstKeyOnlyFilter()");
      what.filters.emplace_back("KeyOnlyFilter()");
    }
    if (lookups.empty() || lookups.back().what != what || lookups.back().window != window)
      lookups.push_back({std::move(what), {}, window});
    lookups.back().rows.push_back(get.row);
  }
  return session.get(table, std::move(lookups));
}

std::vector<bool> rows_exist(Session& session, Bytes table, const std::vector<v2::Get>& gets) {
  std::vector<bool> answers;
  for (const Rows::Row& row : read_rows(session, table, gets, false).rows) answers.push_back(row.exists);
  return answers;
}

// A scan has one time range, so the families that it reads must agree on theirs.
void apply_family_times(Session& session, Bytes table, const v2::Scan& scan, ScanSpec& what) {
  std::set<std::pair<int64_t, int64_t>> ranges;
  const auto add = [&](Bytes family) {
    const auto own = scan.family_times.find(family);
    ranges.insert(own == scan.family_times.end() ? std::pair(what.min_timestamp, what.max_timestamp)
                                                 : std::pair(own->second.min, own->second.max));
  };
  for (const ColumnSelector& column : what.columns) add(column.family);
  if (what.columns.empty()) {
    for (const Family& family : session.table(table).describe().schema.families) add(family.name);
  }
  if (ranges.size() != 1) refuse_feature("time ranges that differ between families; scan each family apart");
  std::tie(what.min_timestamp, what.max_timestamp) = *ranges.begin();
}

wire::Scan scan_of(Session& session, Bytes table, const v2::Scan& scan) {
  wire::Scan request{table, selection(scan)};
  request.scan.range = range_to_scan(scan.start, scan.stop, scan.reversed);
  request.scan.reversed = scan.reversed;
  if (!scan.family_times.empty()) apply_family_times(session, table, scan, request.scan);
  if (scan.limit > 0) request.limit = scan.limit;
  return request;
}

// Writes

// `write` is a Put, an Increment or an Append.
void check_extras(const auto& write) {
  check_attributes(write.attributes);
  if (write.__isset.visibility) refuse_feature("visibility labels");
}

void check_cell(const v2::Cell& cell) {
  if (!cell.tags.empty()) refuse_feature("cell tags");
  if (cell.kind != 0 && cell.kind != static_cast<int8_t>(CellKind::put))
    refuse_feature("delete markers among the cells of a put");
}

RowMutations mutations_of(v2::Put&& put) {
  check_extras(put);
  if (put.cells.empty()) throw Error(ErrorCode::invalid, "a put needs at least one cell");
  const int64_t timestamp = put.__isset.timestamp ? put.timestamp : timestamp_now;
  RowMutations row{std::move(put.row)};
  row.mutations.reserve(put.cells.size());
  for (v2::Cell& cell : put.cells) {
    check_cell(cell);
    row.mutations.push_back({CellKind::put, std::move(cell.family), std::move(cell.qualifier),
                             cell.__isset.timestamp ? cell.timestamp : timestamp, std::move(cell.value)});
  }
  return row;
}

RowMutations mutations_of(v2::Delete&& removal) {
  constexpr std::array kinds = {CellKind::delete_version, CellKind::delete_column, CellKind::delete_family,
                                CellKind::delete_family_version};
  check_attributes(removal.attributes);
  RowMutations row{std::move(removal.row)};
  if (removal.columns.empty()) {
    row.mutations = client::deletes_of({}, client::Versions::up_to,
                                       removal.__isset.timestamp ? removal.timestamp : timestamp_now);
    return row;
  }
  if (removal.kind < 0 || removal.kind >= std::ssize(kinds))
    throw Error(ErrorCode::invalid, fmt::format("no kind of delete has the number {}", removal.kind));
  const CellKind kind = kinds.at(static_cast<size_t>(removal.kind));
  const bool of_column = kind == CellKind::delete_version || kind == CellKind::delete_column;
  for (const v2::Column& column : removal.columns) {
    check_family_name(column.family);
    if (kind == CellKind::delete_family_version && !column.__isset.timestamp)
      throw Error(ErrorCode::invalid, "a delete of a family's version needs a timestamp");
    row.mutations.push_back({kind, column.family, of_column ? column.qualifier : "",
                             column.__isset.timestamp ? column.timestamp : timestamp_now});
  }
  return row;
}

void expect_row(Bytes row, Bytes expected) {
  if (row == expected) return;
  throw Error(ErrorCode::invalid,
              fmt::format("an atomic operation on row {} cannot change row {}", quote(expected), quote(row)));
}

RowMutations mutations_of(v2::RowChanges&& changes) {
  RowMutations row{std::move(changes.row)};
  const auto add = [&](RowMutations part) {
    expect_row(part.row, row.row);
    std::ranges::move(part.mutations, std::back_inserter(row.mutations));
  };
  for (v2::Change& change : changes.changes) {
    if (change.__isset.put) add(mutations_of(std::move(change.put)));
    if (change.__isset.removal) add(mutations_of(std::move(change.removal)));
  }
  return row;
}

template <class Write>
void write_all(Session& session, Bytes table, std::vector<Write> writes) {
  std::vector<RowMutations> rows;
  rows.reserve(writes.size());
  for (Write& write : writes) rows.push_back(mutations_of(std::move(write)));
  write_rows(session, table, std::move(rows));
}

template <class Write>
void write_one(Session& session, Bytes table, Write write) {
  RowMutations row = mutations_of(std::move(write));
  session.table(table).mutate(std::move(row.row), std::move(row.mutations));
}

bool write_if(Session& session, Bytes table, Bytes row, Condition condition, RowMutations write) {
  expect_row(write.row, row);
  return session.table(table).check_and_mutate(row, std::move(condition), std::move(write.mutations));
}

template <class Write>
bool write_if_equal(Session& session, Bytes table, Bytes row, Bytes family, Bytes qualifier, Bytes expected,
                    Write write) {
  return write_if(session, table, row, {family, qualifier, Relation::equal, expected},
                  mutations_of(std::move(write)));
}

bool check_and_mutate(Session& session, Bytes table, Bytes row, Bytes family, Bytes qualifier,
                      std::optional<int32_t> relation, Bytes expected, v2::RowChanges changes) {
  constexpr std::array relations = {Relation::less,      Relation::less_or_equal,    Relation::equal,
                                    Relation::not_equal, Relation::greater_or_equal, Relation::greater};
  if (relation < 0 || relation >= std::ssize(relations))
    throw Error(ErrorCode::invalid, "checkAndMutate needs one of the six comparisons");
  return write_if(session, table, row,
                  {family, qualifier, relations.at(static_cast<size_t>(*relation)), expected},
                  mutations_of(std::move(changes)));
}

OneRow increment(Session& session, Bytes table, const v2::Increment& request) {
  check_extras(request);
  RowOperation operation{request.row};
  for (const v2::Amount& column : request.amounts)
    operation.updates.push_back({UpdateKind::increment, column.family, column.qualifier, column.amount});
  return {update_row(session, table, std::move(operation), request.wants_result)};
}

OneRow append(Session& session, Bytes table, const v2::Append& request) {
  check_extras(request);
  RowOperation operation{request.row};
  for (const v2::Cell& cell : request.suffixes) {
    check_cell(cell);
    operation.updates.push_back({UpdateKind::append, cell.family, cell.qualifier, 0, cell.value});
  }
  return {update_row(session, table, std::move(operation), request.wants_result)};
}

}  // namespace

std::vector<Method> thrift2_row_methods() {
  using Count = std::optional<int32_t>;
  return {
      {"get",
       [](Session& session, Bytes table, const v2::Get& get) {
         return OneRow{read_rows(session, table, {get}, true)};
       },
       {2, WireType::T_STRUCT}},
      {"getMultiple", [](Session& session, Bytes table,
                         const std::vector<v2::Get>& gets) { return read_rows(session, table, gets, true); }},
      {"exists",
       [](Session& session, Bytes table, const v2::Get& get) -> bool {
         return rows_exist(session, table, {get}).front();
       }},
      {"existsAll", rows_exist},
      {"openScanner",
       [](Session& session, Bytes table, const v2::Scan& scan) {
         return session.open_scanner(scan_of(session, table, scan), {scan.cells_per_result});
       }},
      {"getScannerRows", [](Session& session, int32_t scanner,
                            Count count) { return session.next_rows(scanner, count.value_or(1)); }},
      {"closeScanner", [](Session& session, int32_t scanner) { session.close_scanner(scanner); }},
      {"getScannerResults",
       [](Session& session, Bytes table, const v2::Scan& scan, Count count) {
         return session.scan_once(scan_of(session, table, scan), {scan.cells_per_result}, count.value_or(1));
       }},
      {"put", write_one<v2::Put>},
      {"putMultiple", write_all<v2::Put>},
      {"deleteSingle", write_one<v2::Delete>},
      {"deleteMultiple",
       [](Session& session, Bytes table, std::vector<v2::Delete> removals) {
         write_all(session, table, std::move(removals));
         return std::vector<v2::Delete>();  // those that failed
       }},
      {"mutateRow", write_one<v2::RowChanges>, {2, WireType::T_STRUCT}},
      {"increment", increment, {1, WireType::T_STRING}},
      {"append", append, {1, WireType::T_STRING}},
      {"checkAndPut", write_if_equal<v2::Put>, {4, WireType::T_STRING}},
      {"checkAndDelete", write_if_equal<v2::Delete>},
      {"checkAndMutate", check_and_mutate},
  };
}

}  // namespace rowmill::thrift
