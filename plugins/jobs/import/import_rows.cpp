// Loads exports, whose records are a table's rows, into a table. A row may be spread over several records and
// files, and a delete marker in one hides puts in the others, so the cells meet in reduce.
#include <rowmill/job.hpp>

#include <algorithm>

#include "bad_records.hpp"
#include "declarations.hpp"
#include "markers.hpp"

namespace rowmill::importing {
namespace {

// The key under which map sends declarations to reduce. No row has it.
constexpr std::string_view declarations_key{""};

std::string name_of(const Cell& cell) { return std::string(cell.family).append(":").append(cell.qualifier); }

class ImportRowsJob {
 public:
  using Value = std::string_view;

  explicit ImportRowsJob(Setup& job)
      : key_(job.field("row")),
        cells_(job.field<Cells>("cells")),
        schema_(job.field("schema")),
        table_(job.writes_table()),
        bad_records_(job),
        markers_(job.counter("DELETE_MARKERS")),
        hidden_cells_(job.counter("DELETED_CELLS")) {
    for (const Place& input : job.inputs()) {
      if (input.format != "jsonl" && input.format != "seqfile")
        job.refuse("the job reads jsonl and seqfile, not " + quote(input.format));
    }
    std::string types =
        job.param("types", "", "the types of columns that the files leave open: F:Q=TYPE,...");
    std::ranges::replace(types, ',', '\n');
    declared_.add(types);
    for (const auto& [column, type] : declared_.types) job.writes_stored(column, type);
    for (const Place& output : job.outputs())
      declared_.types.insert(output.types.begin(), output.types.end());
    for (const auto& [column, type] : declared_.types) {
      if (type != Type::string) number_types_.emplace(column, type);
    }
  }

  void map(const Row& record, Emitter<Value>& out) {
    if (const auto schema = record.get(schema_); schema && *schema != last_schema_) declare(*schema, out);
    const std::optional<std::string_view> key = record.get(key_);
    if (!key) return;
    const Cells cells = record.get(cells_);
    if (const std::optional<std::string> fault = fault_in(*key, cells)) [[unlikely]] {
      return bad_records_.add(record, *key, *fault, out);
    }
    cells.empty() ? out.skip() : out.emit(*key, cells.packed());
  }

  // The markers go first, so that they apply to what the table holds and to none of the import's own puts.
  void reduce(std::string_view key, Values<Value> records, Output& out) const {
    if (key == declarations_key) [[unlikely]]
      return apply_declarations(records, out);
    Markers markers;
    for (const std::string_view record : records) {
      for (const Cell cell : Cells(record)) {
        if (cell.kind == CellKind::put) continue;
        markers.add(cell);
        out.put(key, table_, cell);
        out.count(markers_);
      }
    }
    for (const std::string_view record : records) {
      for (const Cell cell : Cells(record)) {
        if (cell.kind != CellKind::put) continue;
        markers.hide(cell) ? out.count(hidden_cells_) : out.put(key, table_, cell);
      }
    }
  }

 private:
  void declare(std::string_view schema, Emitter<Value>& out) {
    if (declared_.add(schema)) out.emit(declarations_key, schema);
    last_schema_ = schema;
  }

  std::optional<std::string> fault_in(std::string_view key, Cells cells) {
    if (key.empty() || key.size() > max_row_bytes) {
      return "the row key has " + std::to_string(key.size()) + " bytes, not 1 to " +
             std::to_string(max_row_bytes);
    }
    for (const Cell cell : cells) {
      if (cell.family.empty()) return "a cell has no family";
      if (cell.timestamp < 0) return "a cell of " + quote(name_of(cell)) + " has a negative timestamp";
      const size_t size = key.size() + cell.family.size() + cell.qualifier.size() + cell.value.size();
      if (size > max_cell_bytes) {
        return "the cell of " + quote(name_of(cell)) + " has " + std::to_string(size) +
               " bytes; the limit is " + std::to_string(max_cell_bytes);
      }
      if (number_types_.empty() || cell.kind != CellKind::put) continue;
      if (std::optional<std::string> fault = check_width(cell)) return fault;
    }
    return std::nullopt;
  }

  std::optional<std::string> check_width(const Cell& cell) {
    column_.assign(cell.family).append(":").append(cell.qualifier);
    const auto typed = number_types_.find(column_);
    if (typed == number_types_.end()) return std::nullopt;
    const size_t width = visit_number_type(typed->second, [](auto zero) { return sizeof zero; });
    if (cell.value.size() == width) return std::nullopt;
    return quote(cell.value) + " in column " + quote(column_) + " is not of type " +
           std::string(type_name(typed->second)) + ": its width is " + std::to_string(cell.value.size()) +
           " bytes, not " + std::to_string(width);
  }

  void apply_declarations(Values<Value> schemas, Output& out) const {
    Declarations all;
    for (const std::string_view schema : schemas) all.add(schema);
    for (const auto& [name, settings] : all.families) out.declare_family(table_, name, settings);
    for (const auto& [column, type] : all.types) out.declare_type(table_, column, type);
  }

  Input<std::string_view> key_;
  Input<Cells> cells_;
  Input<std::string_view> schema_;
  TargetTable table_;
  BadRecords bad_records_;
  Counter markers_;
  Counter hidden_cells_;
  std::map<std::string, Type, std::less<>> number_types_;  // those of the table and of --type

  Declarations declared_;  // those, and all that map has sent on
  std::string last_schema_;
  std::string column_;
};

}  // namespace
}  // namespace rowmill::importing

using ImportRows = rowmill::importing::ImportRowsJob;

ROWMILL_JOB("import-rows", ImportRows)
