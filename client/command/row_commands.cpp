// The commands that write and read rows.
#include <fmt/format.h>

#include "client/command/cell_printer.hpp"
#include "client/command/command.hpp"
#include "client/command/interrupt_trap.hpp"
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
constexpr Parameter delete_options[] = {
    {"--timestamp", "MS", "Only this version; default: every version"},
    {"--up-to", "MS", "Only this version and those before it"},
};
constexpr Parameter condition_options[] = {
    {"--if", "F:Q=VALUE", "Only if this is the column's newest value"},
    {"--if-absent", "F:Q", "Only if the column is missing or empty"},
};
constexpr Parameter incr_parameters[] = {
    {"COLUMN", "", "FAMILY:QUALIFIER; a missing cell counts as 0", Occurs::once},
    {"N", "", "What to add, which may be negative (default 1)"},
};
constexpr Parameter append_parameters[] = {{"CELL", "", "FAMILY:QUALIFIER=VALUE", Occurs::once}};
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

Mutation parse_column(const std::string& word) {
  ColumnSelector column = parse_columns({word}).front();
  if (!column.qualifier) throw UsageError(quote(word) + " is not FAMILY:QUALIFIER");
  return {.family = std::move(column.family), .qualifier = std::move(*column.qualifier)};
}

// Writes to the row if its condition, if any, holds. The values of puts are text.
void mutate(Invocation& call, std::vector<Mutation> cells) {
  const Arguments& arguments = call.arguments;
  arguments.exclude("--if", "--if-absent");
  std::optional<Mutation> expected;
  if (arguments.has("--if")) expected = parse_assignment(arguments.text("--if"));
  if (arguments.has("--if-absent")) expected = parse_column(arguments.text("--if-absent"));

  client::Table table = call.table();
  const bool puts = cells.front().kind == CellKind::put;
  if (!call.output.style().raw && (puts || arguments.has("--if"))) {
    const Schema schema = table.describe().schema;
    if (arguments.has("--if")) apply_type(schema, *expected);
    for (Mutation& cell : puts ? std::span(cells) : std::span<Mutation>()) apply_type(schema, cell);
  }
  const std::string row = arguments.bytes("ROW");
  if (!expected) return table.mutate(row, std::move(cells));
  const Condition condition{expected->family, expected->qualifier, Relation::equal, expected->value};
  if (table.check_and_mutate(row, condition, std::move(cells))) return;
  const std::string_view option = arguments.has("--if") ? "--if" : "--if-absent";
  throw Error(ErrorCode::conflict, fmt::format("{} {} does not hold for row {}, so nothing was changed",
                                               option, arguments.text(option), quote(row)));
}

void put(Invocation& call) {
  const int64_t timestamp = call.arguments.timestamp("--timestamp").value_or(timestamp_now);
  std::vector<Mutation> cells;
  for (const std::string& word : call.arguments.all("CELL")) {
    cells.emplace_back(parse_assignment(word)).timestamp = timestamp;
  }
  mutate(call, std::move(cells));
  confirm(call, "written");
}

void remove(Invocation& call) {
  call.arguments.exclude("--timestamp", "--up-to");
  const bool exact = call.arguments.has("--timestamp");
  mutate(call, client::deletes_of(parse_columns(call.arguments.all("COLUMN")),
                                  exact ? client::Versions::exactly : client::Versions::up_to,
                                  call.arguments.timestamp(exact ? "--timestamp" : "--up-to")));
  confirm(call, "deleted");
}

void print_new_value(Invocation& call, const Mutation& cell, const Value& value) {
  const Escaping escaping = call.output.style().escaping();
  call.output.answer({"table", "row", "column", "value"},
                     {call.arguments.bytes("TABLE"), Value(call.arguments.bytes("ROW"), escaping),
                      Value(cell.family + ':' + cell.qualifier, escaping), value});
}

void increment(Invocation& call) {
  const Mutation cell = parse_column(call.arguments.text("COLUMN"));
  const std::optional<int64_t> amount =
      call.arguments.has("N") ? parse_number<int64_t>(call.arguments.text("N")) : 1;
  if (!amount)
    throw UsageError("N is a whole number that fits a long, not " + quote(call.arguments.text("N")));
  print_new_value(call, cell,
                  call.table().increment(call.arguments.bytes("ROW"), cell.family, cell.qualifier, *amount));
}

void append(Invocation& call) {
  const Mutation cell = parse_assignment(call.arguments.text("CELL"));
  const std::string value =
      call.table().append(call.arguments.bytes("ROW"), cell.family, cell.qualifier, cell.value);
  print_new_value(call, cell, Value(value, call.output.style().escaping()));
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
    if (InterruptTrap::sprung()) throw Error(ErrorCode::failed, "interrupted");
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
       {table_parameter, row_parameter, put_parameters, condition_options}},
      {"incr",
       "Add to a counter atomically, and print it",
       "people ann info:visits 5",
       increment,
       {table_parameter, row_parameter, incr_parameters}},
      {"append",
       "Add to the end of a value atomically, and print it",
       "people ann info:log=,paid",
       append,
       {table_parameter, row_parameter, append_parameters}},
      {"get",
       "Print one row",
       "people ann info:city --versions 3 --timestamps",
       get,
       {table_parameter, row_parameter, columns_parameter, get_options}},
      {"delete",
       "Delete a row, or some of its families or columns",
       "people ann info:city",
       remove,
       {table_parameter, row_parameter, columns_parameter, delete_options, condition_options}},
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
