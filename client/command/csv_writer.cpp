// A line for each row and a field for each column. The columns are known only at the end of the scan, so the
// lines are written with those known so far. If any turn up after the first page, the file is written again
// with empty fields for them in the earlier lines.
#include <fmt/format.h>

#include <algorithm>

#include "client/command/csv_fields.hpp"
#include "client/command/table_writer.hpp"

namespace rowmill::command {
namespace {

// As many as spreadsheets have, with the row key.
constexpr size_t max_fields = 16'384;
constexpr size_t flush_bytes = size_t{1} << 20;
constexpr std::string_view line_end = "\r\n";

struct Column {
  std::string family;
  std::string qualifier;
  Type type = Type::string;
  uint64_t first_row = 0;  // counted from 1; the lines before that one have no field for it
};

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(ExportFile& file, Schema schema, CsvOptions options)
      : file_(file), schema_(std::move(schema)), options_(std::move(options)), fields_(options_) {
    for (const auto& [family, qualifier] : options_.columns) {
      if (qualifier) place_of(family, *qualifier);
    }
    if (options_.columns.empty() || columns_.size() < options_.columns.size()) file_.hold_back();
  }

  void write(const Batch& page) override {
    if (rows_ == 0) start(page);
    for (uint32_t index = 0; index < page.rows; ++index) {
      const PageCell cell = page_cell(page, index);
      if (!cell.row.empty()) {
        end_line();
        ++rows_;
        fields_.append_text(out_, cell.row);
      }
      if (is_next(cell)) [[likely]] {
        out_.append_value(',');
        ++filled_;
      } else {
        fill_up_to(place_of(cell.family, cell.qualifier) + 1);
      }
      const Type type = columns_[filled_ - 1].type;
      type == Type::string ? fields_.append_text(out_, cell.value)
                           : fields_.append_value(out_, type, cell.value);
      if (out_.size() >= flush_bytes) flush();
    }
  }

  std::vector<std::string> finish() override {
    if (rows_ == 0) start({});
    end_line();
    flush();
    Buffer last_header = header(fields_);
    if (last_widened_row_ != 0) write_again(std::move(last_header));
    return fields_.notes();
  }

  uint64_t rows() const override { return rows_; }

 private:
  void start(const Batch& first_page) {
    for (uint32_t index = 0; index < first_page.rows; ++index) {
      const PageCell cell = page_cell(first_page, index);
      place_of(cell.family, cell.qualifier);
    }
    CsvFields uncounted(options_);
    out_ = header(uncounted);
    header_bytes_ = out_.size();
  }

  Buffer header(CsvFields& fields) const {
    Buffer line;
    line.append(options_.byte_order_mark ? "\uFEFFrow" : "row");
    for (const Column& column : columns_) {
      line.append_value(',');
      fields.append_text(line, column.family + ':' + column.qualifier);
    }
    line.append(line_end);
    return line;
  }

  [[gnu::always_inline]] bool is_next(const PageCell& cell) const {
    return filled_ < columns_.size() && same_bytes(columns_[filled_].qualifier, cell.qualifier) &&
           same_bytes(columns_[filled_].family, cell.family);
  }

  // Adds the column if it is new. Cells come in the columns' order, so it lies after the fields of this line.
  size_t place_of(std::string_view family, std::string_view qualifier) {
    using Name = std::pair<std::string_view, std::string_view>;
    const auto name_of = [](const Column& column) { return Name(column.family, column.qualifier); };
    const auto found = std::ranges::lower_bound(columns_, Name(family, qualifier), {}, name_of);
    const auto place = static_cast<size_t>(found - columns_.begin());
    if (found != columns_.end() && name_of(*found) == Name(family, qualifier)) return place;
    if (columns_.size() + 1 == max_fields) {
      throw Error(ErrorCode::invalid,
                  fmt::format("the rows have over {} different columns, which is more than a spreadsheet "
                              "holds; choose some with --columns, or export --as jsonl",
                              columns_.size()));
    }
    const Type type = options_.raw ? Type::string : schema_.type_of(family, qualifier).value_or(Type::string);
    columns_.insert(found, {std::string(family), std::string(qualifier), type, rows_});
    last_widened_row_ = rows_;
    return place;
  }

  [[gnu::always_inline]] void fill_up_to(size_t fields) {
    if (fields > filled_) std::memset(out_.extend(fields - filled_), ',', fields - filled_);
    filled_ = fields;
  }

  [[gnu::always_inline]] void end_line() {
    if (rows_ == 0) return;
    fill_up_to(columns_.size());
    out_.append(line_end);
    filled_ = 0;
  }

  void flush() {
    file_.write(out_.view());
    out_.clear();
  }

  void write_again(Buffer last_header) {
    const Descriptor narrow = file_.take_back();
    out_ = std::move(last_header);
    uint64_t row = 1;
    bool in_quotes = false;
    read_pieces(narrow, [&](std::string_view piece) {
      const size_t old_header = std::min(header_bytes_, piece.size());
      header_bytes_ -= old_header;
      for (piece.remove_prefix(old_header); !piece.empty() && row < last_widened_row_;
           piece.remove_prefix(1)) {
        const char byte = piece[0];
        in_quotes = in_quotes != (byte == '"');
        if (!in_quotes && (byte == ',' || byte == '\r')) {  // a field has ended
          size_t next = filled_;
          while (next < columns_.size() && columns_[next].first_row > row) ++next;
          fill_up_to(next);
          filled_ = byte == ',' ? next + 1 : 0;
        }
        out_.append_value(byte);
        if (!in_quotes && byte == '\n') ++row;
        if (out_.size() >= flush_bytes) flush();
      }
      out_.append(piece);
      flush();
    });
  }

  ExportFile& file_;
  Schema schema_;
  CsvOptions options_;
  CsvFields fields_;
  std::vector<Column> columns_;  // in the store's order
  Buffer out_;
  size_t filled_ = 0;  // the columns that have their field in this line
  uint64_t rows_ = 0;
  size_t header_bytes_ = 0;        // as first written
  uint64_t last_widened_row_ = 0;  // the last with a column that the header lacked
};

}  // namespace

std::unique_ptr<TableWriter> csv_writer(ExportFile& file, Schema schema, CsvOptions options) {
  return std::make_unique<CsvWriter>(file, std::move(schema), std::move(options));
}

}  // namespace rowmill::command
