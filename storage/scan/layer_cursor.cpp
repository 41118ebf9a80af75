#include "storage/scan/layer_cursor.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <tuple>

namespace rowmill::storage {
namespace {

// A memtable's rows are fetched in growing steps, so that a short scan fetches few.
constexpr size_t first_memtable_step = 16;
constexpr size_t greatest_memtable_step = 1024;
// A search for one column costs about as much as testing this many cells.
constexpr size_t cells_per_search = 8;

}  // namespace

bool LayerCursor::start() {
  if (layer_->memtable) return fetch_memtable_rows(scope_->range);
  blocks_ = layer_->segment->blocks_in(scope_->range);
  if (blocks_.empty()) return false;
  return scope_->only_row_hash ? find_only_row() : enter_block();
}

bool LayerCursor::advance() {
  if (scope_->only_row_hash) return false;
  if (layer_->memtable) return advance_in_memtable();
  if (!scope_->reversed) return skip_to(row_ + 1);
  if (row_ == begin_) return leave_block();
  --row_;
  load_key();
  return true;
}

bool LayerCursor::skip_to(uint32_t row) {
  if (row == end_) return leave_block();
  row_ = row;
  load_key();
  return true;
}

bool LayerCursor::find_only_row() {
  if (!block().bloom().may_contain(*scope_->only_row_hash)) return false;
  key_ = scope_->range.start;
  const KeyChunk::Position position = block().keys().find(key_);
  row_ = position.row;
  end_ = row_ + 1;
  return position.found;
}

bool LayerCursor::enter_block() {
  std::tie(begin_, end_) = layer_->segment->rows_in(current_info(), scope_->range);
  if (begin_ >= end_) return false;
  row_ = scope_->reversed ? end_ - 1 : begin_;
  load_key();
  return true;
}

bool LayerCursor::leave_block() {
  blocks_ = scope_->reversed ? blocks_.first(blocks_.size() - 1) : blocks_.subspan(1);
  block_ = nullptr;
  chosen_.clear();
  return !blocks_.empty() && enter_block();
}

void LayerCursor::load_key() {
  if (row_ == 0) {
    key_ = current_info().first_row;
  } else if (row_ + 1 == current_info().rows) {
    key_ = current_info().last_row;
  } else {
    key_ = block().keys().at(row_, key_space_);
  }
}

bool LayerCursor::fetch_memtable_rows(const KeyRange& range) {
  memtable_limit_ = scope_->only_row_hash
                        ? 1
                        : std::clamp(4 * memtable_limit_, first_memtable_step, greatest_memtable_step);
  memtable_rows_.clear();
  memtable_rows_.reserve(memtable_limit_);
  layer_->memtable->read(range, scope_->reversed, memtable_limit_, memtable_rows_);
  row_ = 0;
  if (memtable_rows_.empty()) return false;
  key_ = memtable_rows_.front().key;
  return true;
}

bool LayerCursor::advance_in_memtable() {
  if (++row_ < memtable_rows_.size()) {
    key_ = memtable_rows_[row_].key;
    return true;
  }
  if (memtable_rows_.size() < memtable_limit_) return false;
  const KeyRange& range = scope_->range;
  return fetch_memtable_rows(scope_->reversed ? KeyRange{range.start, std::string(key_)}
                                              : KeyRange{std::string(key_) + '\0', range.stop});
}

uint64_t LayerCursor::bytes_passed() const {
  if (layer_->memtable) return row_ < memtable_rows_.size() ? 0 : layer_->memtable->bytes();
  return blocks_.empty() ? layer_->segment->file_bytes() : info().offset;
}

bool LayerCursor::read(const ColumnChoice& choice, std::vector<Cell>& cells) {
  const size_t before = cells.size();
  if (layer_->memtable) {
    for (const Memtable::Entry* entry = memtable_rows_[row_].newest; entry != nullptr; entry = entry->older) {
      if (entry->cell.sequence <= scope_->sequence && choice.is_affected_by(entry->cell)) {
        cells.push_back(entry->cell);
      }
    }
    std::ranges::reverse(std::span(cells).subspan(before));
    return cells.size() - before <= 1;
  }
  const auto [begin, end] = block().loose_range(row_);
  if (begin != end) read_loose(choice, begin, end, cells);
  const size_t after_loose = cells.size();
  if (choice.is_everything()) {
    for (const DenseColumn& column : block_->dense()) {
      if (column.present.at(row_)) cells.emplace_back() = column.cell(row_);
    }
  } else {
    for (const DenseColumn* column : chosen_columns(choice)) {
      if (column->present.at(row_)) cells.emplace_back() = column->cell(row_);
    }
  }
  return after_loose == before || after_loose == cells.size();
}

std::span<const DenseColumn* const> LayerCursor::chosen_columns(const ColumnChoice& choice) {
  for (const ChosenColumns& chosen : chosen_) {
    if (chosen.choice == &choice) return chosen.columns;
  }
  auto& columns = chosen_.emplace_back(ChosenColumns{&choice, {}}).columns;
  for (const DenseColumn& column : block_->dense()) {
    if (choice.includes(column)) columns.push_back(&column);
  }
  return columns;
}

void LayerCursor::read_loose(const ColumnChoice& choice, uint32_t begin, uint32_t end,
                             std::vector<Cell>& cells) {
  const auto take_next = [&] {
    const Cell cell = block_->loose_cell(begin++);
    if (choice.is_affected_by(cell)) cells.push_back(cell);
  };
  if (choice.is_everything() || end - begin <= cells_per_search * choice.selectors().size()) {
    while (begin < end) take_next();
    return;
  }
  const auto take_all = [&](const ColumnName& name, bool whole_family) {
    const auto rest = std::views::iota(begin, end);
    const auto is_before = [&](uint32_t cell) { return compare_columns(block_->loose_name(cell), name) < 0; };
    begin += static_cast<uint32_t>(std::ranges::partition_point(rest, is_before) - rest.begin());
    while (begin < end && (whole_family ? block_->loose_name(begin).family == name.family
                                        : same_column(block_->loose_name(begin), name))) {
      take_next();
    }
  };
  // The markers of the row and of each family have names of their own, which come first.
  std::string_view family;
  take_all({}, false);
  for (const ColumnSelector& column : choice.selectors()) {
    if (std::exchange(family, column.family) != column.family) take_all({family, {}}, !column.qualifier);
    if (column.qualifier) take_all({family, *column.qualifier}, false);
  }
}

}  // namespace rowmill::storage
