// Hive's RCFile. A split is a run of row groups, and only the columns that the job reads are touched. A
// record's position is its group's number in the high 32 bits, and its row within the group in the low.
#include <rowmill/format.hpp>
#include <rowmill/text.hpp>

#include <algorithm>

#include "plugins/formats/rcfile/container.hpp"

namespace rowmill::formats {
namespace {

constexpr uint32_t max_batch_rows = 4096;

struct GroupRun {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t first_number = 0;
};

template <class Work>
decltype(auto) in_group(uint64_t offset, Work&& work) {
  return with_context([=] { return "byte " + std::to_string(offset); }, work);
}

// One column of one row group, read a batch at a time.
class ColumnReader {
 public:
  ColumnReader(const RcContainer& container, const GroupKey::Column& column)
      : lengths_(column.lengths),
        bytes_left_(column.plain_bytes),
        values_(column.plain_bytes == 0 ? nullptr : container.read(column.begin, column.end)) {}

  ColumnView read(uint32_t rows, std::vector<Buffer>& buffers) {
    Buffer offsets((size_t{rows} + 1) * sizeof(uint32_t));
    const uint64_t bytes = read_offsets(rows, reinterpret_cast<uint32_t*>(offsets.data()));
    Buffer data(0);
    if (bytes > bytes_left_ || (bytes > 0 && !values_->append_to(data, bytes))) {
      refuse_damage("a column is shorter than its values");
    }
    bytes_left_ -= bytes;
    const ColumnView column{.data = data.data(),
                            .begins = offsets.data(),
                            .ends = offsets.data() + sizeof(uint32_t),
                            .values = rows};
    buffers.push_back(std::move(data));
    buffers.push_back(std::move(offsets));
    return column;
  }

  // After the group's last row.
  void finish() {
    if (repeats_ != 0 || !lengths_.rest().empty() || bytes_left_ != 0) {
      refuse_damage("a column is longer than its values");
    }
    if (values_) expect_end(*values_);
  }

 private:
  uint64_t read_offsets(uint32_t rows, uint32_t* offsets) {
    uint64_t total = 0;
    int32_t length = length_;
    int32_t repeats = repeats_;
    offsets[0] = 0;
    for (uint32_t row = 1; row <= rows; ++row) {
      if (repeats == 0) {
        const int32_t number = lengths_.vint();
        repeats = number < 0 ? ~number : 1;
        length = number < 0 ? length : number;
        if (repeats == 0 || length < 0) refuse_damage("a column's lengths are malformed");
      }
      --repeats;
      total += static_cast<uint32_t>(length);
      offsets[row] = static_cast<uint32_t>(total);
    }
    length_ = length;
    repeats_ = repeats;
    return total;
  }

  HadoopBytes lengths_;
  int32_t length_ = -1;
  int32_t repeats_ = 0;  // rows that have length_ and are yet to be read
  uint64_t bytes_left_;
  std::unique_ptr<Source> values_;
};

ColumnView absent_column(uint32_t rows) {
  static constexpr char zeros[(max_batch_rows + 1) * sizeof(uint32_t)] = {};
  return {.data = zeros,
          .begins = zeros,
          .ends = zeros,
          .present = reinterpret_cast<const uint8_t*>(zeros),
          .values = rows};
}

class RcFileFormat {
 public:
  static std::vector<std::string> header(const InputFile&) { return {}; }

  static std::vector<Split> plan(const InputFile& input, uint64_t split_bytes, const Summary& summary) {
    const RcContainer container(input.path);
    check_request(input, container, summary);
    std::vector<Split> splits;
    GroupRun run{container.first_group(), container.first_group()};
    for (uint64_t groups = 1; run.end < container.size(); ++groups) {
      run.end = in_group(run.end, [&] { return container.group_at(run.end).end; });
      if (run.end - run.begin < split_bytes && run.end < container.size()) continue;
      splits.push_back({std::string(bytes_of(run)), run.end - run.begin});
      run = {run.end, run.end, groups};
    }
    return splits;
  }

  static std::string locate(const InputFile& input, uint64_t position) {
    const RcContainer container(input.path);
    uint64_t row = (position & UINT32_MAX) + 1;
    uint64_t offset = container.first_group();
    for (uint64_t before = position >> 32; before > 0; --before) {
      const GroupExtent group = container.group_at(offset);
      row += container.read_key(group).rows;
      offset = group.end;
    }
    return "row " + std::to_string(row);
  }

  RcFileFormat(InputFile input, std::string_view split)
      : container_(input.path), fields_(std::move(input.fields)) {
    if (split.size() != sizeof(GroupRun)) throw Error(ErrorCode::invalid, "the split is not an RCFile's");
    left_ = load<GroupRun>(split.data());
  }

  std::optional<Records> next(const Summary&) {
    while (row_ == key_.rows) {
      in_group(group_begin_, [&] { finish_group(); });
      if (left_.begin >= left_.end) return std::nullopt;
      in_group(left_.begin, [&] { start_group(); });
    }
    return in_group(group_begin_, [&] { return read_batch(); });
  }

 private:
  static void check_request(const InputFile& input, const RcContainer& container, const Summary& summary) {
    for (const InputFile::Field& field : input.fields) {
      if (field.name.empty()) continue;
      throw Error(ErrorCode::invalid,
                  "the job reads the field " + quote(field.name) + ", but an RCFile's have no names");
    }
    if (input.expected_fields != 0 && container.columns() > input.expected_fields) {
      throw Error(ErrorCode::invalid, "the RCFile has " + std::to_string(container.columns()) +
                                          " columns, but the job expects " +
                                          std::to_string(input.expected_fields));
    }
    note_text_options(input, "an RCFile", summary);
  }

  void start_group() {
    const GroupExtent group = container_.group_at(left_.begin);
    key_ = container_.read_key(group);
    row_ = 0;
    group_begin_ = std::exchange(left_.begin, group.end);
    group_number_ = left_.first_number++;
    for (const InputFile::Field& field : fields_) {
      std::optional<ColumnReader>& reader = readers_.emplace_back();
      if (field.number < key_.columns.size()) reader.emplace(container_, key_.columns[field.number]);
    }
  }

  void finish_group() {
    for (std::optional<ColumnReader>& reader : readers_) {
      if (reader) reader->finish();
    }
    readers_.clear();
  }

  Records read_batch() {
    Records records{.rows = std::min(key_.rows - row_, max_batch_rows)};
    for (std::optional<ColumnReader>& reader : readers_) {
      records.columns.push_back(reader ? reader->read(records.rows, records.buffers)
                                       : absent_column(records.rows));
    }
    char* positions = records.positions.extend(records.rows * sizeof(uint64_t));
    const uint64_t first = group_number_ << 32 | row_;
    for (uint32_t row = 0; row < records.rows; ++row) store(positions, row, first + row);
    row_ += records.rows;
    return records;
  }

  RcContainer container_;
  std::vector<InputFile::Field> fields_;
  GroupRun left_;  // the groups not yet started
  uint64_t group_begin_ = 0;
  uint64_t group_number_ = 0;
  GroupKey key_;
  std::vector<std::optional<ColumnReader>> readers_;  // nothing for a field that the file lacks
  uint32_t row_ = 0;
};

}  // namespace
}  // namespace rowmill::formats

using RcFile = rowmill::formats::RcFileFormat;

ROWMILL_FORMAT("rcfile", RcFile)
