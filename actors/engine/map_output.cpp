#include "actors/engine/map_output.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

namespace rowmill::engine {
namespace {

constexpr size_t min_part_bytes = size_t{4} << 20;
constexpr size_t piece_bytes = size_t{32} << 10;
constexpr size_t spilled_piece_bytes = size_t{512} << 10;
constexpr size_t spill_lookahead = 16;

struct PieceSize {
  size_t records = 0;
  std::array<size_t, 2> bytes{};
};

struct PieceBuilder {
  ColumnBuilder keys;
  ColumnBuilder values;
};

// Some rows of a plain batch, in place.
Batch rows_of(Batch batch, uint32_t begin, uint32_t end) {
  batch.rows = end - begin;
  for (ColumnView& column : batch.columns) {
    column.values = batch.rows;
    if (column.begins == nullptr) {
      column.data += size_t{begin} * column.width;
    } else {
      column.begins += size_t{begin} * sizeof(uint32_t);
      column.ends += size_t{begin} * sizeof(uint32_t);
    }
  }
  return batch;
}

}  // namespace

void MapOutput::add(uint32_t split, Batch records) {
  held_bytes_ += records.bytes();
  held_weight_ += sort_weight(records);
  const uint32_t rows = records.rows;
  held_.push_back({.stretches = {{split, rows}}, .records = std::move(records)});
  if (runs_ == 0 && held_bytes_ <= settings_.held_bytes) return;
  // Once there is a run, all will be sorted, which is best done while it is in the cache.
  while (held_bytes_ > settings_.held_bytes || held_weight_ >= settings_.run_weight) spill_run();
}

Survey MapOutput::survey(KeyShape shape, uint32_t reducers) const {
  Survey survey{.has_spilled = runs_ > 0};
  std::vector<const Batch*> batches;
  for (const auto* pieces : {&spilled_, &held_}) {
    for (const Piece& piece : *pieces) {
      batches.push_back(&piece.records);
      survey.records += piece.records.rows;
    }
  }
  survey.samples = sample_keys(batches, shape, survey.has_spilled ? reducers : max_slices);
  return survey;
}

void MapOutput::spill_all() {
  while (!held_.empty()) spill_run();
  sorted_.reset();
}

void MapOutput::spill_run() {
  std::vector<Piece> pieces;
  splits_.clear();
  for (size_t weight = 0; !held_.empty() && weight < settings_.run_weight; held_.pop_front()) {
    const Piece& piece = pieces.emplace_back(std::move(held_.front()));
    splits_.insert(splits_.end(), piece.records.rows, piece.stretches.front().split);
    weight += sort_weight(piece.records);
    held_weight_ -= sort_weight(piece.records);
    held_bytes_ -= piece.records.bytes();
  }
  if (!sorted_) sorted_.emplace();
  sorted_->sort(pieces);

  const uint64_t run = uint64_t{settings_.lane} << 32 | runs_++;
  const std::span order = sorted_->sorter.order();
  ColumnBuilder keys;
  ColumnBuilder values(settings_.value_width);
  ColumnBuilder splits(sizeof(uint32_t));
  for (size_t place = 0; place < order.size(); ++place) {
    if (place + 2 * spill_lookahead < order.size()) {
      __builtin_prefetch(&sorted_->keys[order[place + 2 * spill_lookahead]]);
      __builtin_prefetch(&sorted_->values[order[place + 2 * spill_lookahead]]);
      __builtin_prefetch(sorted_->keys[order[place + spill_lookahead]].data);
      __builtin_prefetch(sorted_->values[order[place + spill_lookahead]].data);
    }
    keys.add(view(sorted_->keys[order[place]]));
    values.add(view(sorted_->values[order[place]]));
    splits.add_fixed(splits_[order[place]]);
    if (keys.bytes() + values.bytes() < spilled_piece_bytes && place + 1 < order.size()) continue;
    spilled_.push_back(
        {.run = run, .records = spill_.park({keys.rows(), {keys.view(), values.view(), splits.view()}})});
    for (ColumnBuilder* column : {&keys, &values, &splits}) column->clear();
  }
  spilled_records_ += order.size();
}

std::vector<Piece> MapOutput::cut_next(const SliceFinder& finder) {
  return spilled_.empty() ? cut_held(finder) : cut_spilled(finder);
}

std::vector<Piece> MapOutput::cut_spilled(const SliceFinder& finder) {
  const Piece whole = std::move(spilled_.front());
  spilled_.pop_front();
  const auto slice_of = [&](uint32_t row) {
    return finder.find(stored_value(whole.records.columns[0], row));
  };
  std::vector<Piece> pieces;
  for (uint32_t begin = 0, end = 0; begin < whole.records.rows; begin = end) {
    const uint32_t slice = slice_of(begin);
    const auto rows = std::views::iota(begin, whole.records.rows);
    end = slice_of(rows.back()) == slice
              ? whole.records.rows
              : *std::ranges::partition_point(rows, [&](uint32_t row) { return slice_of(row) == slice; });
    pieces.push_back({.slice = slice, .run = whole.run, .records = rows_of(whole.records, begin, end)});
  }
  return pieces;
}

std::vector<Piece> MapOutput::cut_held(const SliceFinder& finder) {
  const size_t part_bytes = std::max(min_part_bytes, finder.slices() * piece_bytes);
  std::vector<PieceSize> sizes(finder.slices());
  std::vector<std::vector<Stretch>> stretches(finder.slices());
  size_t batches = 0;
  slices_.clear();
  for (size_t bytes = 0; batches < held_.size() && bytes < part_bytes; ++batches) {
    const Batch& records = held_[batches].records;
    const uint32_t split = held_[batches].stretches.front().split;
    bytes += records.bytes();
    slices_.resize(slices_.size() + records.rows);
    const std::span slices = std::span(slices_).last(records.rows);
    const ColumnView keys = records.columns[0];
    const ColumnView values = records.columns[1];
    finder.find(keys, records.rows, slices.data());
    for (uint32_t row = 0; row < records.rows; ++row) {
      PieceSize& size = sizes[slices[row]];
      ++size.records;
      size.bytes[0] += stored_value(keys, row).size();
      size.bytes[1] += stored_value(values, row).size();
      std::vector<Stretch>& of_slice = stretches[slices[row]];
      if (of_slice.empty() || of_slice.back().split != split) of_slice.push_back({split, 0});
      ++of_slice.back().records;
    }
  }

  std::vector<PieceBuilder> builders;
  builders.reserve(sizes.size());
  for (const PieceSize& size : sizes) {
    builders.push_back({ColumnBuilder(), ColumnBuilder(settings_.value_width)});
    if (size.records == 0) continue;
    builders.back().keys.reserve(size.records, size.bytes[0]);
    builders.back().values.reserve(size.records, size.bytes[1]);
  }
  for (const uint16_t* slice = slices_.data(); batches > 0; --batches, held_.pop_front()) {
    const Batch& records = held_.front().records;
    const ColumnView keys = records.columns[0];
    const ColumnView values = records.columns[1];
    for (uint32_t row = 0; row < records.rows; ++row) {
      PieceBuilder& builder = builders[*slice++];
      builder.keys.add(stored_value(keys, row));
      builder.values.add(stored_value(values, row));
    }
  }

  std::vector<Piece> pieces;
  for (uint32_t slice = 0; slice < builders.size(); ++slice) {
    if (sizes[slice].records == 0) continue;
    std::vector<ColumnBuilder> columns;
    columns.push_back(std::move(builders[slice].keys));
    columns.push_back(std::move(builders[slice].values));
    pieces.push_back({slice, std::move(stretches[slice]), std::nullopt, Batch::of(std::move(columns))});
  }
  return pieces;
}

}  // namespace rowmill::engine
