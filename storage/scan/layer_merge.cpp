#include "storage/scan/layer_merge.hpp"

#include <algorithm>

#include "kernel/base/checksum.hpp"

namespace rowmill::storage {
namespace {

bool is_one_row(const KeyRange& range) {
  return range.stop.size() == range.start.size() + 1 && range.stop.back() == '\0' &&
         range.stop.starts_with(range.start);
}

// Collects one row's cells, a layer at a time from the oldest.
class RowCollector {
 public:
  RowCollector(const ColumnChoice& choice, std::vector<Cell>& cells) : choice_(choice), cells_(cells) {
    cells.clear();
  }

  void add(LayerCursor& cursor) {
    const size_t before = cells_.size();
    const bool in_order = cursor.read(choice_, cells_);
    if (cells_.size() == before) return;
    in_order_ = in_order && before == 0;
    const Layer& layer = cursor.layer();
    const uint64_t base = std::max(layer.base_sequence, next_sequence_);
    for (Cell& cell : std::span(cells_).subspan(before)) {
      cell.sequence += base;
      next_sequence_ = std::max(next_sequence_, cell.sequence + 1);
      if (cell.timestamp == timestamp_now) cell.timestamp = layer.default_timestamp;
    }
  }

  void finish() {
    const auto before = [](const Cell& left, const Cell& right) { return stored_before(left, right); };
    if (!in_order_ && !std::ranges::is_sorted(cells_, before)) std::ranges::sort(cells_, before);
  }

 private:
  const ColumnChoice& choice_;
  std::vector<Cell>& cells_;
  uint64_t next_sequence_ = 0;
  bool in_order_ = true;
};

}  // namespace

std::span<const RegionSnapshot> regions_in(const TableSnapshot& snapshot, const KeyRange& range) {
  if (range.empty()) return {};
  const auto begin = std::ranges::partition_point(snapshot.regions, [&](const RegionSnapshot& region) {
    return !region.range.stop.empty() && region.range.stop <= range.start;
  });
  return {begin, std::partition_point(begin, snapshot.regions.end(), [&](const RegionSnapshot& region) {
            return range.stop.empty() || region.range.start < range.stop;
          })};
}

void LayerMerge::open(const RegionSnapshot& region, const KeyRange& range, bool reversed) {
  close();
  scope_ = {.range = range.intersect(region.range), .reversed = reversed, .sequence = region.sequence};
  if (scope_.range.empty()) return;
  if (is_one_row(scope_.range)) scope_.only_row_hash = checksum(scope_.range.start);
  cursors_.reserve(region.layers.size());
  for (const Layer& layer : region.layers) {
    if (cursors_.emplace_back(layer, scope_).start()) {
      put_back(cursors_.back());
    } else {
      cursors_.pop_back();
    }
  }
}

void LayerMerge::close() {
  waiting_.clear();
  current_.clear();
  cursors_.clear();
}

inline bool LayerMerge::comes_after(const LayerCursor* left, const LayerCursor* right) const {
  const int order = compare_bytes(left->key(), right->key());
  return order == 0 ? left > right : (order > 0) != scope_.reversed;
}

bool LayerMerge::next() {
  if (current_.size() == 1) {
    // A run of rows in one layer leaves the heap alone.
    LayerCursor& cursor = *current_.front();
    if (cursor.advance()) {
      if (waiting_.empty()) return true;
      const int order = compare_bytes(cursor.key(), waiting_.front()->key());
      if (scope_.reversed ? order > 0 : order < 0) return true;
      put_back(cursor);
    }
    current_.clear();
  }
  leave_row();
  if (waiting_.empty()) return false;
  enter_row();
  return true;
}

void LayerMerge::leave_row() {
  for (LayerCursor* cursor : current_) {
    if (cursor->advance()) put_back(*cursor);
  }
  current_.erase(current_.begin(), current_.end());
}

[[gnu::flatten]] void LayerMerge::enter_row() {
  do {
    current_.push_back(waiting_.front());
    std::ranges::pop_heap(waiting_, heap_order());
    waiting_.pop_back();
  } while (!waiting_.empty() && compare_bytes(waiting_.front()->key(), key()) == 0);
}

void LayerMerge::withdraw(LayerCursor& cursor) {
  waiting_.erase(std::ranges::find(waiting_, &cursor));
  std::ranges::make_heap(waiting_, heap_order());
}

[[gnu::flatten]] void LayerMerge::put_back(LayerCursor& cursor) {
  waiting_.push_back(&cursor);
  std::ranges::push_heap(waiting_, heap_order());
}

void LayerMerge::read(const ColumnChoice& choice, std::vector<Cell>& cells) {
  RowCollector row(choice, cells);
  for (LayerCursor* cursor : current_) row.add(*cursor);
  row.finish();
}

void LayerMerge::read_with(LayerCursor& withdrawn, const ColumnChoice& choice, std::vector<Cell>& cells) {
  RowCollector row(choice, cells);
  const auto* cursor = current_.cbegin();
  for (; cursor != current_.cend() && *cursor < &withdrawn; ++cursor) row.add(**cursor);
  row.add(withdrawn);
  for (; cursor != current_.cend(); ++cursor) row.add(**cursor);
  row.finish();
}

void LayerMerge::verify_segments() const {
  for (const LayerCursor& cursor : cursors_) {
    if (cursor.layer().segment) cursor.layer().segment->verify();
  }
}

uint64_t LayerMerge::bytes_passed() const {
  uint64_t bytes = 0;
  for (const LayerCursor& cursor : cursors_) bytes += cursor.bytes_passed();
  return bytes;
}

}  // namespace rowmill::storage
