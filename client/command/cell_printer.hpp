#pragma once

#include <rowmill/buffer.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "client/command/output.hpp"
#include "kernel/base/cell_page.hpp"
#include "kernel/base/model.hpp"

namespace rowmill::command {

// Such as "NaN", as Java spells it.
std::string_view non_finite_name(double number);

// Turns the pages of one get or scan into text.
class CellPrinter {
 public:
  // `schema` gives the columns' types.
  CellPrinter(Style style, Schema schema);

  void print(const Batch& page, Buffer& out);
  // After the last page.
  void finish(Buffer& out);
  uint64_t rows() const { return rows_; }

 private:
  struct Column {
    std::string family;
    std::string qualifier;
    Type type = Type::string;
    Buffer label;    // what the format prints for it
    Buffer trailer;  // and, in jsonl, between its value and its timestamp
  };

  const Column& column_of(const PageCell& cell);
  void describe(Column& column, const PageCell& cell);
  void start_row(std::string_view row);
  void append_value(Buffer& out, Type type, std::string_view stored) const;
  void append_timestamp(Buffer& out, int64_t timestamp);
  void append_json_text(Buffer& out, std::string_view bytes);
  void append_json_value(Buffer& out, Type type, std::string_view stored);
  void start_json_line(Buffer& out, std::string_view row);
  void end_json_line(Buffer& out);

  void print_tsv(const Batch& page, Buffer& out);
  void print_jsonl(const Batch& page, Buffer& out);
  void print_table(const Batch& page, Buffer& out);

  Style style_;
  Schema schema_;
  // By place in the row, since most rows have the columns of the row before.
  std::vector<Column> columns_;
  size_t place_ = 0;
  uint64_t rows_ = 0;
  Buffer row_;  // as the format prints it
  int64_t last_timestamp_ = -1;
  Buffer last_timestamp_text_;
  uint64_t json_lines_ = 0;
  size_t json_line_bytes_ = 0;
  Buffer scratch_;
  Columns table_;
};

}  // namespace rowmill::command
