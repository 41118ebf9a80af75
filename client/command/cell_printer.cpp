#include "client/command/cell_printer.hpp"

#include <rowmill/types.hpp>

namespace rowmill::command {
namespace {

constexpr size_t remembered_columns = 256;
constexpr std::string_view end_of_json_row = "]}\n";

bool is_json_number_or_truth(Type type, std::string_view stored) {
  return type != Type::string && visit_number_type(type, [&]<class T>(T) {
           return stored.size() == sizeof(T) && std::isfinite(from_stored<T>(stored.data()));
         });
}

}  // namespace

CellPrinter::CellPrinter(Style style, Schema schema)
    : style_(style), schema_(std::move(schema)), columns_(remembered_columns) {}

void CellPrinter::print(const Batch& page, Buffer& out) {
  switch (style_.format) {
    case Format::tsv:
      return print_tsv(page, out);
    case Format::jsonl:
      return print_jsonl(page, out);
    case Format::table:
      return print_table(page, out);
  }
}

void CellPrinter::finish(Buffer& out) {
  if (style_.format == Format::jsonl && rows_ != 0) out.append(end_of_json_row);
}

[[gnu::always_inline]] inline const CellPrinter::Column& CellPrinter::column_of(const PageCell& cell) {
  Column& column = columns_[place_++ % remembered_columns];
  if (!same_bytes(column.qualifier, cell.qualifier) || !same_bytes(column.family, cell.family)) {
    describe(column, cell);
  }
  return column;
}

void CellPrinter::describe(Column& column, const PageCell& cell) {
  column.family = cell.family;
  column.qualifier = cell.qualifier;
  column.type =
      style_.raw ? Type::string : schema_.type_of(cell.family, cell.qualifier).value_or(Type::string);
  scratch_.clear();
  append_escaped(scratch_, cell.family, style_.escaping());
  scratch_.append_value(':');
  append_escaped(scratch_, cell.qualifier, style_.escaping());

  column.label.clear();
  if (style_.format == Format::jsonl) {
    column.label.append(R"({"column":)");
    append_json_string(column.label, scratch_.view());
    column.label.append(R"(,"value":)");
  } else {
    const std::string_view margin = style_.format == Format::tsv ? "\t" : "";
    for (const std::string_view piece : {margin, scratch_.view(), margin}) column.label.append(piece);
  }
}

[[gnu::always_inline]] inline void CellPrinter::start_row(std::string_view row) {
  row_.clear();
  append_escaped(row_, row, style_.escaping());
  place_ = 0;
  ++rows_;
}

[[gnu::always_inline]] inline void CellPrinter::append_value(Buffer& out, Type type,
                                                             std::string_view stored) const {
  if (type == Type::string) {
    append_escaped(out, stored, style_.escaping());
  } else {
    append_printed(out, type, stored);
  }
}

void CellPrinter::append_json_value(Buffer& out, Type type, std::string_view stored) {
  if (is_json_number_or_truth(type, stored)) return append_printed(out, type, stored);
  scratch_.clear();
  append_value(scratch_, type, stored);
  append_json_string(out, scratch_.view());
}

void CellPrinter::print_tsv(const Batch& page, Buffer& out) {
  for (uint32_t index = 0; index < page.rows; ++index) {
    const PageCell cell = page_cell(page, index);
    if (!cell.row.empty()) start_row(cell.row);
    const Column& column = column_of(cell);
    out.append(row_.view());
    out.append(column.label.view());
    append_value(out, column.type, cell.value);
    if (style_.timestamps) {
      out.append_value('\t');
      append_number(out, cell.timestamp);
    }
    out.append_value('\n');
  }
}

void CellPrinter::print_jsonl(const Batch& page, Buffer& out) {
  for (uint32_t index = 0; index < page.rows; ++index) {
    const PageCell cell = page_cell(page, index);
    if (cell.row.empty()) {
      out.append_value(',');
    } else {
      if (rows_ != 0) out.append(end_of_json_row);
      start_row(cell.row);
      out.append(R"({"row":)");
      append_json_string(out, row_.view());
      out.append(R"(,"cells":[)");
    }
    const Column& column = column_of(cell);
    out.append(column.label.view());
    append_json_value(out, column.type, cell.value);
    if (style_.timestamps) {
      out.append(R"(,"timestamp":)");
      append_number(out, cell.timestamp);
    }
    out.append_value('}');
  }
}

void CellPrinter::print_table(const Batch& page, Buffer& out) {
  const auto add_line = [&](std::string_view row, std::string_view column, std::string_view timestamp,
                            std::string_view value) {
    std::vector<std::string> line{std::string(row), std::string(column)};
    if (style_.timestamps) line.emplace_back(timestamp);
    line.emplace_back(value);
    table_.add(std::move(line));
  };
  if (rows_ == 0) add_line("ROW", "COLUMN", "TIMESTAMP", "VALUE");
  for (uint32_t index = 0; index < page.rows; ++index) {
    const PageCell cell = page_cell(page, index);
    if (!cell.row.empty()) start_row(cell.row);
    const Column& column = column_of(cell);
    scratch_.clear();
    append_value(scratch_, column.type, cell.value);
    add_line(row_.view(), column.label.view(), std::to_string(cell.timestamp), scratch_.view());
  }
  table_.render(out);
}

}  // namespace rowmill::command
