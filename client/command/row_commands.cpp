// The commands that write and read rows.
#include <fmt/format.h>

#include "client/command/cell_printer.hpp"
#include "client/command/command.hpp"
#include "client/command/progress_bar.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter row_parameter[] = {{"ROW", "", "The row's key", Occurs::once}};
constexpr Parameter columns_parameter[] = {
    {"COLUMN", "", "FAMILY or FAMILY:QUALIFIER; default: the whole row", Occurs::repeated}};
constexpr Parameter put_parameters[] = {
    {"CELL", "", "FAMILY:QUALIFIER=VALUE", Occurs::one_or_more},
    {"--timestamp", "MS", "Milliseconds since 1970; default: now"},
};
constexpr Parameter get_options[] = {{"--versions", "N", "Up to N versions of each column (default 1)"}};
constexpr Parameter delete_options[] = {{"--timestamp", "MS", "Only this version; default: every version"}};
constexpr Parameter order_options[] = {
    {"--reverse", "", "Last row first: --start is then the high key, and --stop the low one"},
    {"--limit", "N", "At most N rows"},
};

// Turns the text of a value into what its column's type stores.
void apply_type(const Schema& schema, Mutation& cell) {
  const Type type = schema.type_of(cell.family, cell.qualifier).value_or(Type::string);
  Buffer stored;
  if (!append_parsed(stored, type, cell.value)) {
    throw Error(ErrorCode::invalid,
                fmt::format("{} does not fit column {}, whose type is {}; --raw stores bytes as given",
                            quote(cell.value), quote(cell.family + ':' + cell.qualifier), type_name(type)));
  }
  cell.value = stored.view();
}

void confirm(Invocation& call, std::string_view result) {
  const Value row(call.arguments.bytes("ROW"), call.output.style().escaping());
  call.output.confirm({"table", "row", "result"}, {call.arguments.bytes("TABLE"), row, result});
}

void put(Invocation& call) {
  RowMutations row{.row = call.arguments.bytes("ROW")};
  const int64_t timestamp = call.arguments.timestamp("--timestamp").value_or(timestamp_now);
  for (const std::string& word : call.arguments.all("CELL")) {
    row.mutations.emplace_back(parse_assignment(word)).timestamp = timestamp;
  }
  client::Table table = call.table();
  if (!call.output.style().raw) {
    const Schema schema = table.describe().schema;
    for (Mutation& cell : row.mutations) apply_type(schema, cell);
  }
  table.write({row}).wait();
  confirm(call, "written");
}

void remove(Invocation& call) {
  std::vector<ColumnSelector> columns = parse_columns(call.arguments.all("COLUMN"));
  const std::optional<int64_t> timestamp = call.arguments.timestamp("--timestamp");
  call.table().remove(call.arguments.bytes("ROW"), std::move(columns), timestamp);
  confirm(call, "deleted");
}

// Returns the number of rows.
uint64_t print_rows(Invocation& call, ScanSpec what, std::optional<uint64_t> limit) {
  client::Table table = call.table();
  auto description = call.store.client().connection().send(wire::DescribeTable{table.name()});
  client::Scanner scanner = table.scan(std::move(what), limit);
  CellPrinter printer(call.output.style(), description.wait().schema);
  while (const std::optional<Batch> page = scanner.next_page()) {
    printer.print(*page, call.output.buffer());
    call.output.flush();
  }
  printer.finish(call.output.buffer());
  return printer.rows();
}

void get(Invocation& call) {
  const std::string row = call.arguments.bytes("ROW");
  ScanSpec what = parse_scan(call.arguments);
  what.columns = parse_columns(call.arguments.all("COLUMN"));
  what.range = KeyRange::only(row);
  check_row_key(row);
  print_rows(call, std::move(what), std::nullopt);
}

void scan(Invocation& call) {
  const ScanSpec what = parse_scan(call.arguments);
  const uint64_t rows = print_rows(call, what, call.arguments.number<uint64_t>("--limit", 0));
  if (call.output.style().format != Format::table) return;
  tell(fmt::format("{} {}", rows, rows == 1 ? "row" : "rows"));
  if (what.reversed && what.range.empty())
    tell("with --reverse, --start is the high key and --stop the low one");
}

void count(Invocation& call) {
  ScanSpec what = parse_scan(call.arguments);
  client::Table table = call.table();
  const uint64_t rows = table.count(std::move(what), ProgressBar().showing("counting"));
  call.output.answer({"table", "rows"}, {table.name(), rows});
}

}  // namespace

std::vector<Command> row_commands() {
  return {
      {"put",
       "Write cells to one row, atomically",
       "people ann info:city=Oslo info:age=31",
       put,
       {table_parameter, row_parameter, put_parameters}},
      {"get",
       "Print one row",
       "people ann info:city --versions 3 --timestamps",
       get,
       {table_parameter, row_parameter, columns_parameter, get_options}},
      {"delete",
       "Delete a row, or some of its families or columns",
       "people ann info:city",
       remove,
       {table_parameter, row_parameter, columns_parameter, delete_options}},
      {"scan",
       "Print rows in key order",
       "people --prefix a --columns info:city --limit 10",
       scan,
       {table_parameter, scan_options, order_options}},
      {"count",
       "Print the number of rows",
       R"x(people --filter "RowFilter(=, 'regexstring:^a')")x",
       count,
       {table_parameter, scan_options}},
  };
}

}  // namespace rowmill::command
