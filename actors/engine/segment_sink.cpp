#include "actors/engine/segment_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace rowmill::engine {
namespace {

// Output must stay in order for this long before it is streamed, lest a few early rows cost a segment.
constexpr size_t trial_bytes = size_t{1} << 20;

bool same_column(const storage::Cell& left, const storage::Cell& right) {
  return left.qualifier == right.qualifier && left.family == right.family;
}

std::vector<uint32_t> rank_targets(const std::vector<DeclaredColumn>& targets) {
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
                         std::vector<DeclaredColumn> targets, size_t budget_bytes)
    : environment_(environment),
      stem_(std::move(stem)),
      targets_(std::move(targets)),
      ranks_(rank_targets(targets_)),
      budget_bytes_(budget_bytes) {}

void SegmentSink::add(OutputCells output) {
  const char* data = output.data.data();
  std::span cells = output.cells;
  if (cells.empty()) return;
  const bool follows = !rows_.empty() && view(rows_.back()) < row_of(cells[0], data);
  if (held_bytes_ >= budget_bytes_ || (in_order_ && follows && (writer_ || held_bytes_ >= trial_bytes)))
    write_held();

  while (!cells.empty()) {
    size_t count = 1;
    while (count < cells.size() && cells[count].row_begin == cells[0].row_begin) ++count;
    const std::string_view row = row_of(cells[0], data);
    if (in_order_) in_order_ = bytes_before(rows_.empty() ? last_row_ : view(rows_.back()), row);
    rows_.push_back(to_abi(row));
    runs_.push_back({data, cells.first(count)});
    cells = cells.subspan(count);
  }
  held_bytes_ += output.data.size() + output.cells.size_bytes();
  held_.push_back(std::move(output));
}

Sink::Written SegmentSink::finish() {
  write_held();
  if (writer_) writer_->finish();
  writer_.reset();
  return written_;
}

void SegmentSink::write_held() {
  if (rows_.empty()) return;
  if (in_order_) {
    continue_at(view(rows_.front()));
    for (size_t index = 0; index < rows_.size(); ++index) {
      collect(runs_[index]);
      write_row(view(rows_[index]));
    }
    last_row_ = view(rows_.back());
  } else {
    sorter_.sort(rows_);
    const std::span order = sorter_.order();
    continue_at(view(rows_[order.front()]));
    uint32_t place = 0;
    for (const uint32_t end : sorter_.group_ends()) {
      for (; place < end; ++place) collect(runs_[order[place]]);
      write_row(view(rows_[order[end - 1]]));
    }
    last_row_ = view(rows_[order.back()]);
  }
  held_.clear();
  rows_.clear();
  runs_.clear();
  held_bytes_ = 0;
  in_order_ = true;
}

void SegmentSink::collect(const Run& run) {
  for (const rowmill_cell& cell : run.cells) {
    const DeclaredColumn& target = targets_[cell.target];
    const std::string_view qualifier = qualifier_of(cell, run.data, target);
    const int64_t rank = ranks_[cell.target];
    if (rank < last_rank_ || (rank == last_rank_ && !bytes_before(cells_.back().qualifier, qualifier))) {
      cells_in_order_ = false;
    }
    last_rank_ = rank;
    cells_.push_back({target.name.family, qualifier, value_of(cell, run.data), cell.timestamp, 0,
                      static_cast<CellKind>(cell.kind)});
  }
}

void SegmentSink::write_row(std::string_view row) {
  if (!cells_in_order_) order_cells();
  writer_->add(row, cells_);
  ++written_.rows;
  written_.cells += cells_.size();
  cells_.clear();
  last_rank_ = -1;
  cells_in_order_ = true;
}

// Sorts the row's cells by column, numbers each column's in write order, and drops a put that the next one
// overwrites.
void SegmentSink::order_cells() {
  for (size_t index = 0; index < cells_.size(); ++index) cells_[index].sequence = index;
  std::ranges::sort(cells_, storage::stored_before);
  size_t kept = 0;
  for (storage::Cell cell : cells_) {
    cell.sequence = 0;
    if (kept > 0 && same_column(cells_[kept - 1], cell)) {
      const storage::Cell& earlier = cells_[kept - 1];
      const bool overwrites = earlier.timestamp == cell.timestamp && earlier.kind == cell.kind;
      cell.sequence = earlier.sequence + (overwrites ? 0 : 1);
      if (overwrites) --kept;
    }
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
