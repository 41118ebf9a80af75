#include "client/command/cell_printer.hpp"

#include <rowmill/types.hpp>

#include "client/command/declarations.hpp"
#include "client/command/plain_text.hpp"

namespace rowmill::command {
namespace {

constexpr size_t remembered_columns = 256;
// Many readers of JSON hold every number in a double.
constexpr int64_t greatest_exact_integer = int64_t{1} << 53;

void append_quoted(Buffer& out, std::string_view text) {
  out.append_value('"');
  out.append(text);
  out.append_value('"');
}

// Appends JSON that every reader keeps as it is, or returns false if none stands for just these bytes.
template <class T>
bool append_exact(Buffer& out, std::string_view stored) {
  if (stored.size() != sizeof(T)) return false;
  const T number = from_stored<T>(stored.data());
  if constexpr (std::is_same_v<T, bool>) {
    if (number && stored != "\xFF") return false;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(number) && bytes_of(number) != bytes_of(std::numeric_limits<T>::quiet_NaN())) return false;
    if (!std::isfinite(number)) {
      append_quoted(out, non_finite_name(number));
      return true;
    }
    if (number == 0 && std::signbit(number)) {
      out.append("-0.0");
      return true;
    }
  } else if constexpr (std::is_same_v<T, int64_t>) {
    if (number > greatest_exact_integer || number < -greatest_exact_integer) {
      append_quoted(out, std::to_string(number));
      return true;
    }
  }
  append_number(out, number);
  return true;
}

bool is_json_number_or_truth(Type type, std::string_view stored) {
  return visit_number_type(type, [&]<class T>(T) {
    return stored.size() == sizeof(T) && std::isfinite(from_stored<T>(stored.data()));
  });
}

}  // namespace

std::string_view non_finite_name(double number) {
  return std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
}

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
  if (style_.exact && json_lines_ == 0) {  // an export of no rows still has its schema
    out.append(R"({"cells":[)");
    ++json_lines_;
  }
  if (json_lines_ != 0) end_json_line(out);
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
    column.trailer.clear();
    if (style_.exact && column.type != Type::string) {
      column.trailer.append(R"(,"type":)");
      append_quoted(column.trailer, type_name(column.type));
    }
    if (style_.timestamps) column.trailer.append(R"(,"timestamp":)");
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

// Neighbouring cells mostly share their timestamp.
[[gnu::always_inline]] inline void CellPrinter::append_timestamp(Buffer& out, int64_t timestamp) {
  if (timestamp != last_timestamp_) {
    last_timestamp_ = timestamp;
    last_timestamp_text_.clear();
    if (style_.exact && timestamp > greatest_exact_integer) {
      append_quoted(last_timestamp_text_, std::to_string(timestamp));
    } else {
      append_number(last_timestamp_text_, timestamp);
    }
  }
  out.append(last_timestamp_text_.view());
}

[[gnu::always_inline]] inline void CellPrinter::append_json_text(Buffer& out, std::string_view bytes) {
  const Plainness kind = plainness<'"', '\\'>(bytes);
  if (kind == Plainness::ascii || (kind == Plainness::high_bytes && !style_.raw && is_utf8(bytes)))
    return append_quoted(out, bytes);
  scratch_.clear();
  append_escaped(scratch_, bytes, style_.escaping());
  append_json_string(out, scratch_.view());
}

// For a column that is not of strings. `out` ends with its label.
void CellPrinter::append_json_value(Buffer& out, Type type, std::string_view stored) {
  if (style_.exact) {
    if (visit_number_type(type, [&]<class T>(T) { return append_exact<T>(out, stored); })) return;
    constexpr std::string_view member = R"("bytes":)";
    member.copy(out.data() + out.size() - member.size(), member.size());  // in place of "value":
    return append_json_text(out, stored);
  }
  if (is_json_number_or_truth(type, stored)) return append_printed(out, type, stored);
  scratch_.clear();
  append_value(scratch_, type, stored);
  append_json_string(out, scratch_.view());
}

// An empty `row` goes on with the one before.
[[gnu::always_inline]] inline void CellPrinter::start_json_line(Buffer& out, std::string_view row) {
  if (json_lines_ != 0) end_json_line(out);
  if (!row.empty()) {
    row_.clear();
    append_json_text(row_, row);
    place_ = 0;
    ++rows_;
  }
  out.append(R"({"row":)");
  out.append(row_.view());
  out.append(R"(,"cells":[)");
  ++json_lines_;
  json_line_bytes_ = 0;
}

void CellPrinter::end_json_line(Buffer& out) {
  if (style_.exact && json_lines_ == 1) {
    out.append(R"(],"schema":[)");
    for (std::string_view comma; const std::string& line : declarations_of(schema_)) {
      out.append(std::exchange(comma, ","));
      append_json_string(out, line);
    }
  }
  out.append("]}\n");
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
      append_timestamp(out, cell.timestamp);
    }
    out.append_value('\n');
  }
}

void CellPrinter::print_jsonl(const Batch& page, Buffer& out) {
  for (uint32_t index = 0; index < page.rows; ++index) {
    const PageCell cell = page_cell(page, index);
    if (!cell.row.empty() || (style_.exact && json_line_bytes_ >= full_record_bytes)) {
      start_json_line(out, cell.row);
    } else {
      out.append_value(',');
    }
    const size_t begin = out.size();
    const Column& column = column_of(cell);
    out.append(column.label.view());
    column.type == Type::string ? append_json_text(out, cell.value)
                                : append_json_value(out, column.type, cell.value);
    out.append(column.trailer.view());
    if (style_.timestamps) append_timestamp(out, cell.timestamp);
    out.append_value('}');
    json_line_bytes_ += out.size() - begin;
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
