#include "actors/engine/segment_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace rowmill::engine {
namespace {

constexpr size_t least_window_bytes = size_t{1} << 20;
constexpr size_t lookahead = 8;

size_t bytes_held_by(const OutputCells& output) { return output.data.size() + output.cells.size_bytes(); }

std::vector<uint32_t> rank_targets(const std::vector<Target>& targets) {
  std::vector<uint32_t> order(targets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t index) {
    return std::tie(targets[index].name.family, targets[index].name.qualifier);
  });
  std::vector<uint32_t> ranks(targets.size());
  uint32_t rank = 0;
  for (uint32_t place = 0; place < order.size(); ++place) {
    const ColumnSelector& name = targets[order[place]].name;
    const ColumnSelector& leader = targets[order[rank]].name;
    if (name.family != leader.family || (leader.qualifier && name != leader)) rank = place;
    ranks[order[place]] = rank;
  }
  return ranks;
}

}  // namespace

SegmentSink::SegmentSink(Environment& environment, std::filesystem::path stem,
                         const std::vector<Target>& targets, size_t budget_bytes)
    : environment_(environment),
      stem_(std::move(stem)),
      targets_(targets),
      budget_bytes_(budget_bytes),
      window_bytes_(least_window_bytes) {}

void SegmentSink::add(OutputCells cells) {
  if (ranks_.size() != targets_.size()) ranks_ = rank_targets(targets_);
  hold(std::move(cells));
  if (held_bytes_ >= std::min(window_bytes_, budget_bytes_)) write_held(held_bytes_ >= budget_bytes_);
}

Sink::Written SegmentSink::finish() {
  write_held(true);
  if (writer_) writer_->finish();
  writer_.reset();
  return written_;
}

void SegmentSink::hold(OutputCells output) {
  const std::span cells = output.cells;
  const auto batch = static_cast<uint32_t>(held_.size());
  for (uint32_t begin = 0, end = 0; begin < cells.size(); begin = end) {
    while (end < cells.size() && cells[end].row_begin == cells[begin].row_begin) ++end;
    const std::string_view row = row_of(cells[begin], output.data.data());
    if (in_order_ && !rows_.empty()) in_order_ = bytes_before(view(rows_.back()), row);
    rows_.push_back(to_abi(row));
    runs_.push_back({batch, begin, end});
  }
  held_bytes_ += bytes_held_by(output);
  held_.push_back(std::move(output));
}

// Rows that came in another order lie all over the memory.
[[gnu::always_inline]] inline void SegmentSink::prefetch_after(std::span<const uint32_t> order) const {
  if (order.size() <= 2 * lookahead) return;
  __builtin_prefetch(&runs_[order[2 * lookahead]]);
  __builtin_prefetch(&rows_[order[2 * lookahead]]);
  const Run& soon = runs_[order[lookahead]];
  for (const uint32_t cell : {soon.begin, soon.end - 1}) __builtin_prefetch(&held_[soon.batch].cells[cell]);
  for (const size_t offset : {0, 63}) __builtin_prefetch(rows_[order[lookahead]].data + offset);
}

// Unless `all` must go, it writes only the rows before the first of the latest batch, which later rows are
// unlikely to precede. If those are few, or would need a new segment, it widens the window instead.
void SegmentSink::write_held(bool all) {
  if (rows_.empty()) return;
  in_order_ ? sorter_.take_as_sorted(rows_.size()) : sorter_.sort(rows_);
  const std::span order = sorter_.order();
  std::span ends = sorter_.group_ends();
  const std::string_view first_row = view(rows_[order.front()]);
  if (!all) {
    const auto latest =
        std::ranges::find(order, held_.size() - 1, [&](uint32_t run) { return runs_[run].batch; });
    ends = {ends.begin(), std::ranges::upper_bound(ends, latest - order.begin())};
    if (ends.empty() || ends.back() < order.size() / 4 || (writer_ && first_row <= last_row_)) {
      window_bytes_ = 4 * held_bytes_;
      return;
    }
  }

  continue_at(first_row);
  uint32_t place = 0;
  for (const uint32_t end : ends) {
    for (; place < end; ++place) {
      if (!in_order_) prefetch_after(order.subspan(place));
      collect(runs_[order[place]]);
    }
    write_row(view(rows_[order[end - 1]]));
  }
  last_row_ = view(rows_[order[place - 1]]);
  keep_from(order.subspan(place));
}

// Goes on holding just these runs, in this order, and the batches that they lie in.
void SegmentSink::keep_from(std::span<const uint32_t> order) {
  std::vector<OutputCells> batches;
  std::vector<uint32_t> new_numbers(held_.size(), UINT32_MAX);
  std::vector<rowmill_bytes> rows;
  std::vector<Run> runs;
  held_bytes_ = 0;
  in_order_ = true;
  for (const uint32_t index : order) {
    Run run = runs_[index];
    if (new_numbers[run.batch] == UINT32_MAX) {
      new_numbers[run.batch] = static_cast<uint32_t>(batches.size());
      held_bytes_ += bytes_held_by(batches.emplace_back(held_[run.batch]));
    }
    run.batch = new_numbers[run.batch];
    if (in_order_ && !rows.empty()) in_order_ = bytes_before(view(rows.back()), view(rows_[index]));
    rows.push_back(rows_[index]);
    runs.push_back(run);
  }
  held_ = std::move(batches);
  rows_.assign(rows.begin(), rows.end());
  runs_.assign(runs.begin(), runs.end());
  window_bytes_ = 2 * held_bytes_ + least_window_bytes;
}

void SegmentSink::collect(const Run& run) {
  const OutputCells& batch = held_[run.batch];
  for (const rowmill_cell& cell : batch.cells.subspan(run.begin, run.end - run.begin)) {
    const Target& target = targets_[cell.target];
    const std::string_view qualifier = qualifier_of(cell, batch.data.data(), target);
    const int64_t rank = ranks_[cell.target];
    if (rank < last_rank_ || (rank == last_rank_ && !bytes_before(cells_.back().qualifier, qualifier))) {
      cells_in_order_ = false;
    }
    last_rank_ = rank;
    // Field by field, since a copy of a whole Cell would have to wait for these stores.
    storage::Cell& added = cells_.emplace_back();
    added.family = {target.name.family.data(), target.name.family.size()};
    added.qualifier = {qualifier.data(), qualifier.size()};
    added.value = {batch.data.data() + cell.value_begin, cell.value_size};
    added.timestamp = cell.timestamp;
    added.kind = static_cast<CellKind>(cell.kind);
    written_.has_puts |= is_put(cell);
    written_.has_timestamps |= cell.timestamp != timestamp_now;
    has_family_marker_ |= storage::is_family_marker(added.kind);
  }
}

void SegmentSink::write_row(std::string_view row) {
  if (!cells_in_order_ || has_family_marker_) order_cells();
  writer_->add(row, cells_);
  ++written_.rows;
  written_.cells += cells_.size();
  cells_.clear();
  last_rank_ = -1;
  cells_in_order_ = true;
  has_family_marker_ = false;
}

// Sorts the row's cells by column, numbers them in write order, and drops a put that the next one overwrites.
// Unless a marker reaches across columns, each column counts from 0, which costs least to store.
void SegmentSink::order_cells() {
  for (size_t index = 0; index < cells_.size(); ++index) cells_[index].sequence = index;
  std::ranges::sort(cells_, storage::stored_before);
  size_t kept = 0;
  uint32_t earlier_ones = 0;  // in this column
  for (storage::Cell cell : cells_) {
    if (kept == 0 || !storage::same_column(cells_[kept - 1], cell)) {
      earlier_ones = 0;
    } else if (cells_[kept - 1].timestamp == cell.timestamp && cells_[kept - 1].kind == cell.kind) {
      --kept;
    } else {
      ++earlier_ones;
    }
    if (!has_family_marker_) cell.sequence = earlier_ones;
    cells_[kept++] = cell;
  }
  cells_.resize(kept);
}

void SegmentSink::continue_at(std::string_view row) {
  if (writer_ && last_row_ < row) return;
  if (writer_) writer_->finish();
  const std::filesystem::path path = fmt::format("{}-{}.seg", stem_.string(), written_.files.size());
  writer_.emplace(environment_.create(path));
  written_.files.push_back(path.filename());
}

}  // namespace rowmill::engine
