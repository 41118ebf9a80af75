#include "storage/segment/segment_writer.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <memory_resource>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernel/base/checksum.hpp"
#include "storage/segment/block_encoder.hpp"

namespace rowmill::storage {
namespace {

constexpr size_t block_bytes = size_t{1} << 20;
// What a cell is reckoned to cost besides its value.
constexpr size_t bytes_per_cell = 4;
constexpr size_t writeback_bytes = size_t{4} << 20;
// A dense column is in at least a quarter of its block's rows, and in enough to pay for its chunks.
constexpr uint32_t dense_share = 4;
constexpr uint32_t min_dense_cells = 16;
constexpr uint32_t none = UINT32_MAX;

// The columns of one block, numbered as they are met.
class ColumnTable {
 public:
  struct Column : ColumnName {
    uint32_t follower = start;  // the column that last came after this one
    uint32_t last_puts = 0;     // rows whose last write to it is a put
    uint32_t dense_number = none;
  };
  // Stands before a row's first column.
  static constexpr uint32_t start = 0;

  ColumnTable() { clear(); }

  // Rows tend to have the same columns, so the look-up is rarely needed.
  [[gnu::always_inline]] uint32_t after(uint32_t previous, const Cell& cell) {
    const uint32_t guess = columns_[previous].follower;
    return guess != start && same_column(columns_[guess], cell) ? guess : look_up(previous, cell);
  }

  Column& operator[](uint32_t number) { return columns_[number]; }
  std::span<Column> all() { return columns_; }
  size_t name_bytes() const { return name_bytes_; }

  void clear() {
    columns_.assign(1, {});
    numbers_.clear();
    names_.release();
    name_bytes_ = 0;
  }

 private:
  uint32_t look_up(uint32_t previous, const Cell& cell) {
    const int order = previous == start ? -1 : compare_columns(columns_[previous], cell);
    if (order == 0) return previous;
    if (order > 0) throw std::logic_error("a segment's cells must come in the order of their columns");
    const auto found = numbers_.lazy_emplace({cell.family, cell.qualifier}, [&](const auto& make) {
      const Column& column = columns_.emplace_back(Column{{keep(cell.family), keep(cell.qualifier)}});
      make(std::pair(column.family, column.qualifier), static_cast<uint32_t>(columns_.size() - 1));
    });
    return columns_[previous].follower = found->second;
  }

  std::string_view keep(std::string_view name) {
    name_bytes_ += name.size();
    auto* kept = static_cast<char*>(names_.allocate(name.size() + 1, 1));
    return {kept, name.copy(kept, name.size())};
  }

  std::vector<Column> columns_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, uint32_t> numbers_;
  std::pmr::monotonic_buffer_resource names_;
  size_t name_bytes_ = 0;
};

// Which columns are dense is known only when a block is full, so its cells wait row by row.
struct WaitingCell {
  int64_t timestamp;
  uint64_t sequence;
  uint32_t value_begin;
  uint32_t value_size;
  uint32_t column;
  uint16_t row;
  CellKind kind;
  bool is_last_put;
};

}  // namespace

class SegmentWriter::State {
 public:
  explicit State(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {
    file_->append(segment_signature.bytes());
  }

  void add(std::string_view row, std::span<const Cell> cells) {
    if (cells.empty() || compare_bytes(last_row_.view(), row) >= 0) {
      throw std::logic_error("a segment's rows must have cells and come in rising order");
    }
    uint32_t column = ColumnTable::start;
    for (const Cell& cell : cells) {
      const uint32_t previous = std::exchange(column, columns_.after(column, cell));
      const bool is_put = cell.kind == CellKind::put;
      if (column == previous || !is_put) [[unlikely]] {
        is_plain_ = false;
        if (column == previous && std::exchange(cells_.back().is_last_put, false))
          --columns_[column].last_puts;
      }
      columns_[column].last_puts += is_put ? 1 : 0;
      // Field by field: a copy of a struct that was just built would stall on its narrow stores.
      WaitingCell& waiting = cells_.emplace_back();
      waiting.timestamp = cell.timestamp;
      waiting.sequence = cell.sequence;
      waiting.value_begin = static_cast<uint32_t>(values_.size());
      waiting.value_size = static_cast<uint32_t>(cell.value.size());
      waiting.column = column;
      waiting.row = static_cast<uint16_t>(keys_.rows());
      waiting.kind = cell.kind;
      waiting.is_last_put = is_put;
      values_.append(cell.value);
    }
    keys_.add(row);
    last_row_.clear();
    last_row_.append(row);
    const size_t bytes =
        keys_.bytes() + values_.size() + cells_.size() * bytes_per_cell + columns_.name_bytes();
    if (keys_.rows() == max_block_rows || bytes >= block_bytes) write_block();
  }

  void finish() {
    if (keys_.rows() != 0) write_block();
    if (footer_.blocks == 0) throw std::logic_error("a segment needs a row");
    index_.append(bytes_of(footer_).substr(0, sizeof(Footer) - sizeof(footer_.checksum)));
    index_.append_value(checksum(index_.view(), checksum(segment_signature.bytes())));
    file_->append(index_.view());
    file_->sync();
  }

 private:
  void write_block() {
    if (values_.size() > UINT32_MAX) refuse_huge_row();
    const ColumnView keys = keys_.view();
    const std::string_view first_row = stored_value(keys, 0);
    IndexEntry entry{.offset = footer_.index_offset,
                     .rows = keys.values,
                     .flags = is_plain_ ? block_is_plain : 0,
                     .first_row_size = static_cast<uint32_t>(first_row.size()),
                     .last_row_size = static_cast<uint32_t>(last_row_.size())};
    choose_dense_columns();
    sort_out_cells(entry);
    const std::string_view block = encode(keys, entry);
    if (block.size() > UINT32_MAX) refuse_huge_row();
    file_->append(block);

    footer_.index_offset += entry.size;
    ++footer_.blocks;
    if (footer_.index_offset / writeback_bytes != entry.offset / writeback_bytes) file_->start_writeback();
    index_.append_value(entry);
    index_.append(first_row);
    index_.append(last_row_.view());

    keys_.clear();
    values_.clear();
    cells_.clear();
    columns_.clear();
    is_plain_ = true;
  }

  [[noreturn]] void refuse_huge_row() const {
    throw Error(ErrorCode::invalid, "row " + quote(last_row_.view()) + " holds more than the limit of 4 GiB");
  }

  void choose_dense_columns() {
    dense_.clear();
    for (ColumnTable::Column& column : columns_.all()) {
      if (column.last_puts >= std::max(min_dense_cells, keys_.rows() / dense_share))
        dense_.push_back(&column);
    }
    std::ranges::sort(dense_,
                      [](const auto* left, const auto* right) { return compare_columns(*left, *right) < 0; });
    for (uint32_t number = 0; number < dense_.size(); ++number) dense_[number]->dense_number = number;
  }

  // Puts each cell into dense_cells_ or loose_cells_, and notes its timestamp and sequence.
  void sort_out_cells(IndexEntry& entry) {
    const size_t rows = keys_.rows();
    dense_cells_.assign(dense_.size() * rows, nullptr);
    loose_cells_.clear();
    IndexEntry noted = entry;
    uint64_t max_sequence = footer_.max_sequence;
    for (const WaitingCell& cell : cells_) {
      const uint32_t dense_number = columns_[cell.column].dense_number;
      if (cell.is_last_put && dense_number != none) {
        dense_cells_[dense_number * rows + cell.row] = &cell;
      } else {
        loose_cells_.push_back(&cell);
      }
      max_sequence = std::max(max_sequence, cell.sequence);
      if (cell.timestamp == timestamp_now) {
        noted.flags |= block_has_default_timestamps;
      } else {
        noted.min_timestamp = std::min(noted.min_timestamp, cell.timestamp);
        noted.max_timestamp = std::max(noted.max_timestamp, cell.timestamp);
      }
    }
    entry = noted;
    footer_.max_sequence = max_sequence;
  }

  std::string_view encode(const ColumnView& keys, IndexEntry& entry) {
    encoder_.start(keys);
    if (!loose_cells_.empty()) encode_loose_cells();
    Buffer names(0);
    for (const ColumnTable::Column* column : dense_) {
      const auto cells =
          std::span(dense_cells_).subspan(column->dense_number * size_t{entry.rows}, entry.rows);
      gather(cells);
      encoder_.add_presence(strings_);
      add_gathered();
      for (const std::string_view name : {column->family, column->qualifier}) {
        names.append_value(static_cast<uint32_t>(name.size()));
        names.append(name);
      }
    }
    const uint32_t counts[] = {static_cast<uint32_t>(dense_.size()),
                               static_cast<uint32_t>(loose_cells_.size())};
    return encoder_.finish(bytes_of(counts), names.view(), entry);
  }

  void encode_loose_cells() {
    numbers_.assign(keys_.rows() + 1, 0);
    for (const WaitingCell* cell : loose_cells_) ++numbers_[cell->row + 1];
    std::partial_sum(numbers_.begin(), numbers_.end(), numbers_.begin());
    encoder_.add_integers(numbers_);
    for (const auto part : {&ColumnName::family, &ColumnName::qualifier}) {
      strings_.clear();
      for (const WaitingCell* cell : loose_cells_) strings_.push_back(columns_[cell->column].*part);
      encoder_.add_strings(strings_);
    }
    gather(loose_cells_);
    add_gathered();
    numbers_.clear();
    for (const WaitingCell* cell : loose_cells_) numbers_.push_back(static_cast<uint64_t>(cell->kind));
    encoder_.add_integers(numbers_);
  }

  // Fills strings_, timestamps_ and numbers_ with values, timestamps and sequences. A missing cell borrows
  // the numbers of another, so that it widens nothing.
  void gather(std::span<const WaitingCell* const> cells) {
    strings_.resize(cells.size());
    timestamps_.resize(cells.size());
    numbers_.resize(cells.size());
    const WaitingCell* any = *std::ranges::find_if(cells, std::identity{});
    const char* values = values_.data();
    for (size_t index = 0; index < cells.size(); ++index) {
      const bool is_missing = cells[index] == nullptr;
      const WaitingCell& cell = is_missing ? *any : *cells[index];
      strings_[index] =
          is_missing ? std::string_view() : std::string_view(values + cell.value_begin, cell.value_size);
      timestamps_[index] = static_cast<uint64_t>(cell.timestamp);
      numbers_[index] = cell.sequence;
    }
  }

  void add_gathered() {
    encoder_.add_strings(strings_);
    encoder_.add_integers(timestamps_);
    encoder_.add_integers(numbers_);
  }

  std::unique_ptr<WritableFile> file_;
  Buffer index_;
  Footer footer_{.index_offset = FileSignature::size};
  Buffer last_row_;

  // The block that is being filled.
  ColumnBuilder keys_;
  Buffer values_;
  std::vector<WaitingCell> cells_;
  ColumnTable columns_;
  bool is_plain_ = true;

  // Used while a block is written, and kept for their memory.
  std::vector<ColumnTable::Column*> dense_;
  std::vector<const WaitingCell*> dense_cells_;  // by column, then row
  std::vector<const WaitingCell*> loose_cells_;
  std::vector<std::string_view> strings_;
  std::vector<uint64_t> timestamps_;
  std::vector<uint64_t> numbers_;
  BlockEncoder encoder_;
};

SegmentWriter::SegmentWriter(std::unique_ptr<WritableFile> file)
    : state_(std::make_unique<State>(std::move(file))) {}
SegmentWriter::SegmentWriter(SegmentWriter&&) noexcept = default;
SegmentWriter& SegmentWriter::operator=(SegmentWriter&&) noexcept = default;
SegmentWriter::~SegmentWriter() = default;

void SegmentWriter::add(std::string_view row, std::span<const Cell> cells) { state_->add(row, cells); }
void SegmentWriter::finish() { state_->finish(); }

}  // namespace rowmill::storage
