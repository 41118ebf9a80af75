#include "actors/engine/grouper.hpp"

#include <algorithm>

namespace rowmill::engine {
namespace {

constexpr size_t groups_per_call = 2048;

}  // namespace

void Grouper::group(std::span<const Piece> pieces, const std::function<void(const rowmill_groups&)>& reduce) {
  gather(pieces);
  sorter_.sort(keys_);
  const std::span order = sorter_.order();
  uint32_t begin = 0;
  for (std::span ends = sorter_.group_ends(); !ends.empty();) {
    const size_t count = std::min(ends.size(), groups_per_call);
    const uint32_t end = ends[count - 1];
    group_keys_.resize(count);
    group_ends_.resize(count);
    group_values_.resize(end - begin);
    for (size_t index = 0; index < count; ++index) {
      group_keys_[index] = keys_[order[ends[index] - 1]];
      group_ends_[index] = ends[index] - begin;
      __builtin_prefetch(group_keys_[index].data);
    }
    for (uint32_t place = begin; place < end; ++place) {
      group_values_[place - begin] = values_[order[place]];
      __builtin_prefetch(group_values_[place - begin].data);
    }
    reduce({static_cast<uint32_t>(count), group_keys_.data(), group_ends_.data(), group_values_.data()});
    ends = ends.subspan(count);
    begin = end;
  }
}

void Grouper::gather(std::span<const Piece> pieces) {
  struct Run {
    Stretch stretch;
    const Batch* batch;
    uint32_t begin;
  };
  std::vector<Run> runs;
  size_t total = 0;
  for (const Piece& piece : pieces) {
    uint32_t begin = 0;
    for (const Stretch& stretch : piece.stretches) {
      runs.push_back({stretch, &piece.records, begin});
      begin += stretch.records;
    }
    total += begin;
  }
  std::ranges::stable_sort(runs, {}, [](const Run& run) { return run.stretch.task; });

  keys_.resize(total);
  values_.resize(total);
  size_t next = 0;
  for (const Run& run : runs) {
    const ColumnView keys = run.batch->columns[0];
    const ColumnView values = run.batch->columns[1];
    for (uint32_t row = run.begin; row < run.begin + run.stretch.records; ++row, ++next) {
      keys_[next] = to_abi(stored_value(keys, row));
      values_[next] = to_abi(stored_value(values, row));
      // Here memory is read in order, which is much cheaper than in the order of the keys.
      __builtin_prefetch(values_[next].data, 0, 2);
    }
  }
}

}  // namespace rowmill::engine
