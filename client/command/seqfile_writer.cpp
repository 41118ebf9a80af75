// What HBase's Export writes: a SequenceFile with a record for each row, whose value is the protobuf message
// Result of HBase's Client.proto, after its size.
#include <protozero/varint.hpp>

#include "client/command/declarations.hpp"
#include "client/command/table_writer.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::command {
namespace {

constexpr uint64_t sync_interval_bytes = 100 << 10;
constexpr size_t flush_bytes = size_t{1} << 20;
constexpr int32_t sync_escape = -1;

// The first byte of a protobuf field.
constexpr uint8_t bytes_tag(unsigned field) { return static_cast<uint8_t>(field << 3 | 2); }
constexpr uint8_t number_tag(unsigned field) { return static_cast<uint8_t>(field << 3); }

void append_size(Buffer& out, size_t size) { append_stored(out, static_cast<int32_t>(size)); }

// Hadoop's Text: its size as a Hadoop vint, and its bytes.
void append_text(Buffer& out, std::string_view text) {
  const int size_bytes = text.size() < 128 ? 0 : static_cast<int>(std::bit_width(text.size()) + 7) / 8;
  out.append_value(static_cast<int8_t>(size_bytes == 0 ? static_cast<int>(text.size()) : -112 - size_bytes));
  for (int index = size_bytes - 1; index >= 0; --index)
    out.append_value(static_cast<uint8_t>(text.size() >> (8 * index)));
  out.append(text);
}

[[gnu::always_inline]] inline size_t varint_size(uint64_t number) {
  return (std::bit_width(number | 1) + 6) / 7;
}

[[gnu::always_inline]] inline size_t field_size(std::string_view bytes) {
  return 1 + varint_size(bytes.size()) + bytes.size();
}

// Writes protobuf fields into room that has been made for them, with a Buffer's slack after it.
struct FieldWriter {
  [[gnu::always_inline]] void number(uint8_t tag, uint64_t value) {
    *next++ = static_cast<char>(tag);
    next += protozero::add_varint_to_buffer(next, value);
  }
  [[gnu::always_inline]] void bytes(uint8_t tag, std::string_view value) {
    number(tag, value.size());
    copy_with_slack(next, value);
    next += value.size();
  }

  char* next;
};

class SeqFileWriter final : public TableWriter {
 public:
  SeqFileWriter(ExportFile& file, const Schema& schema) : file_(file) {
    std::string declarations;
    for (const std::string& line : declarations_of(schema)) declarations.append(line).append("\n");
    out_.append("SEQ\x06");
    append_text(out_, "org.apache.hadoop.hbase.io.ImmutableBytesWritable");
    append_text(out_, "org.apache.hadoop.hbase.client.Result");
    out_.append_value(uint16_t{0});  // neither records nor blocks are compressed
    append_size(out_, 1);            // pairs of metadata
    append_text(out_, "rowmill.schema");
    append_text(out_, declarations);
    out_.append_value(sync_);
  }

  void write(const Batch& page) override {
    for (uint32_t index = 0; index < page.rows; ++index) {
      const PageCell cell = page_cell(page, index);
      if (!cell.row.empty() || cells_.size() >= full_record_bytes) end_record();
      if (!cell.row.empty()) {
        row_.clear();
        row_.append(cell.row);
        ++rows_;
      }
      add(cell);
    }
  }

  std::vector<std::string> finish() override {
    end_record();
    flush();
    return {};
  }

  uint64_t rows() const override { return rows_; }

 private:
  // Field 1 of the Result: the message Cell of HBase's Cell.proto.
  [[gnu::always_inline]] void add(const PageCell& cell) {
    const auto timestamp = static_cast<uint64_t>(cell.timestamp);
    const size_t size = field_size(row_.view()) + field_size(cell.family) + field_size(cell.qualifier) + 1 +
                        varint_size(timestamp) + 2 + field_size(cell.value);
    FieldWriter out{cells_.extend(1 + varint_size(size) + size)};
    out.number(bytes_tag(1), size);
    out.bytes(bytes_tag(1), row_.view());
    out.bytes(bytes_tag(2), cell.family);
    out.bytes(bytes_tag(3), cell.qualifier);
    out.number(number_tag(4), timestamp);
    out.number(number_tag(5), static_cast<uint64_t>(CellKind::put));
    out.bytes(bytes_tag(6), cell.value);
  }

  void end_record() {
    if (cells_.empty()) return;
    if (bytes_since_sync_ >= sync_interval_bytes) {
      append_stored(out_, sync_escape);
      out_.append_value(sync_);
      bytes_since_sync_ = 0;
    }
    const size_t key_size = sizeof(int32_t) + row_.size();
    const size_t record_size = key_size + varint_size(cells_.size()) + cells_.size();
    for (const size_t size : {record_size, key_size, row_.size()}) append_size(out_, size);
    out_.append(row_.view());
    protozero::add_varint_to_buffer(out_.extend(varint_size(cells_.size())), cells_.size());
    out_.append(cells_.view());
    cells_.clear();
    bytes_since_sync_ += record_size;
    if (out_.size() >= flush_bytes) flush();
  }

  void flush() {
    file_.write(out_.view());
    out_.clear();
  }

  ExportFile& file_;
  std::array<uint64_t, 2> sync_{random_id(), random_id()};
  Buffer out_;
  Buffer row_;
  Buffer cells_;  // of the record that is being made
  uint64_t bytes_since_sync_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<TableWriter> seqfile_writer(ExportFile& file, const Schema& schema) {
  return std::make_unique<SeqFileWriter>(file, schema);
}

}  // namespace rowmill::command
