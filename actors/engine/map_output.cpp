#include "actors/engine/map_output.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace rowmill::engine {
namespace {

constexpr size_t min_part_bytes = size_t{4} << 20;
constexpr size_t piece_bytes = size_t{32} << 10;

struct PieceSize {
  size_t records = 0;
  std::array<size_t, 2> bytes{};
};

struct PieceBuilder {
  ColumnBuilder keys;
  ColumnBuilder values;
};

}  // namespace

std::vector<Sample> MapOutput::sample() const {
  std::vector<const Batch*> batches;
  batches.reserve(held_.size());
  for (const Held& held : held_) batches.push_back(&held.records);
  return sample_keys(batches);
}

std::vector<Piece> MapOutput::cut_next(const SliceFinder& finder) {
  const size_t part_bytes = std::max(min_part_bytes, finder.slices() * piece_bytes);
  std::vector<PieceSize> sizes(finder.slices());
  std::vector<std::vector<Stretch>> stretches(finder.slices());
  size_t batches = 0;
  slices_.clear();
  for (size_t bytes = 0; batches < held_.size() && bytes < part_bytes; ++batches) {
    const auto& [task, records] = held_[batches];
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
      if (of_slice.empty() || of_slice.back().task != task) of_slice.push_back({task, 0});
      ++of_slice.back().records;
    }
  }

  std::vector<PieceBuilder> builders;
  builders.reserve(sizes.size());
  for (const PieceSize& size : sizes) {
    builders.push_back({ColumnBuilder(), ColumnBuilder(value_width_)});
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
    pieces.push_back({slice, std::move(stretches[slice]), Batch::of(std::move(columns))});
  }
  return pieces;
}

}  // namespace rowmill::engine
