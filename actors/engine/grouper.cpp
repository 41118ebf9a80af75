#include "actors/engine/grouper.hpp"

#include <algorithm>

namespace rowmill::engine {
namespace {

constexpr size_t groups_per_call = 2048;

}  // namespace

void SortedRecords::sort(std::span<const Piece> pieces) {
  struct Source {
    Stretch stretch;
    const Batch* batch;
    uint32_t begin;
  };
  std::vector<Source> sources;
  size_t total = 0;
  for (const Piece& piece : pieces) {
    uint32_t begin = 0;
    for (const Stretch& stretch : piece.stretches) {
      sources.push_back({stretch, &piece.records, begin});
      begin += stretch.records;
    }
    total += begin;
  }
  std::ranges::stable_sort(sources, {}, [](const Source& source) { return source.stretch.split; });

  keys.resize(total);
  values.resize(total);
  size_t next = 0;
  for (const Source& source : sources) {
    const ColumnView key_column = source.batch->columns[0];
    const ColumnView value_column = source.batch->columns[1];
    for (uint32_t row = source.begin; row < source.begin + source.stretch.records; ++row, ++next) {
      keys[next] = to_abi(stored_value(key_column, row));
      values[next] = to_abi(stored_value(value_column, row));
      // Here memory is read in order, which is much cheaper than in the order of the keys.
      __builtin_prefetch(values[next].data, 0, 2);
    }
  }
  sorter.sort(keys);
}

void Grouper::group(std::span<const Piece> pieces, const GroupConsumer& consumer) {
  records_.sort(pieces);
  const KeyShape shape = consumer.shape;
  const std::span order = records_.sorter.order();
  uint32_t begin = 0;
  for (std::span ends = find_group_ends(shape); !ends.empty();) {
    const size_t count = std::min(ends.size(), groups_per_call);
    const uint32_t end = ends[count - 1];
    group_keys_.resize(count);
    group_ends_.resize(count);
    group_values_.resize(end - begin);
    for (size_t index = 0; index < count; ++index) {
      group_keys_[index] =
          to_abi(shape.own_part(shape.group_of(view(records_.keys[order[ends[index] - 1]]))));
      group_ends_[index] = ends[index] - begin;
      __builtin_prefetch(group_keys_[index].data);
    }
    for (uint32_t place = begin; place < end; ++place) {
      group_values_[place - begin] = records_.values[order[place]];
      __builtin_prefetch(group_values_[place - begin].data);
    }
    consumer.reduce(
        {static_cast<uint32_t>(count), group_keys_.data(), group_ends_.data(), group_values_.data()});
    consumer.passed(end - begin);
    ends = ends.subspan(count);
    begin = end;
  }
}

std::span<const uint32_t> Grouper::find_group_ends(KeyShape shape) {
  if (!shape.has_secondary_order) return records_.sorter.group_ends();
  const std::span order = records_.sorter.order();
  const auto group_at = [&](uint32_t place) { return shape.group_of(view(records_.keys[order[place]])); };
  wider_ends_.clear();
  for (const uint32_t end : records_.sorter.group_ends()) {
    if (end == order.size() || !same_bytes(group_at(end - 1), group_at(end))) wider_ends_.push_back(end);
  }
  return wider_ends_;
}

}  // namespace rowmill::engine
