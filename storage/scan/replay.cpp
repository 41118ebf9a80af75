#include "storage/scan/replay.hpp"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <tuple>

namespace rowmill::storage {
namespace {

bool is_put(const Cell& cell) { return cell.kind == CellKind::put; }

// What a series of puts to one column leaves, newest first, at the front of `puts`.
std::span<Cell> newest_versions(std::span<Cell> puts, uint32_t versions) {
  const auto age = [](const Cell& cell) { return std::pair(cell.timestamp, cell.sequence); };
  if (versions == 1) {
    puts.front() = *std::ranges::max_element(puts, {}, age);
    return puts.first(1);
  }
  std::ranges::sort(puts, std::greater{}, age);
  const size_t distinct = puts.size() - std::ranges::unique(puts, {}, &Cell::timestamp).size();
  return puts.first(std::min<size_t>(distinct, versions));
}

// Moves `kept` up to `target`, which is not after it, and returns where it then ends.
Cell* close_up(std::span<const Cell> kept, Cell* target) {
  if (target == kept.data()) return target + kept.size();
  for (const Cell& cell : kept) *target++ = cell;
  return target;
}

}  // namespace

int64_t oldest_unexpired(const Family& family, int64_t now) {
  return family.ttl_seconds ? now - int64_t{*family.ttl_seconds} * 1000 : INT64_MIN;
}

void WideMarkers::assign(std::span<const Cell> cells) {
  sequences_.clear();
  if (cells.empty()) return;
  exact_.clear();
  const size_t leaves = std::bit_ceil(cells.size());
  reach_.assign(2 * leaves, INT64_MIN);
  for (const Cell& cell : cells) {
    if (!is_family_marker(cell.kind)) continue;
    if (cell.kind == CellKind::delete_family) {
      reach_[leaves + sequences_.size()] = cell.timestamp;
    } else {
      exact_.emplace_back(cell.timestamp, cell.sequence);
    }
    sequences_.push_back(cell.sequence);
  }
  for (size_t node = leaves - 1; node >= 1; --node)
    reach_[node] = std::max(reach_[2 * node], reach_[2 * node + 1]);
  std::ranges::sort(exact_);
}

uint64_t WideMarkers::first_after(const Cell& put) const {
  const auto found = std::ranges::upper_bound(sequences_, put.sequence);
  return found == sequences_.end() ? never : *found;
}

uint64_t WideMarkers::first_hiding(const Cell& put) const {
  const auto later = std::ranges::upper_bound(sequences_, put.sequence);
  if (later == sequences_.end()) return never;
  const auto exact = std::ranges::upper_bound(exact_, std::pair(put.timestamp, put.sequence));
  const uint64_t first_exact = exact != exact_.end() && exact->first == put.timestamp ? exact->second : never;

  // Goes right and up to the first subtree that reaches the put, then down to its first such leaf.
  const size_t leaves = reach_.size() / 2;
  size_t node = leaves + static_cast<size_t>(later - sequences_.begin());
  while (reach_[node] < put.timestamp) {
    if (std::has_single_bit(++node)) return first_exact;
    node >>= std::countr_zero(node);
  }
  while (node < leaves) node = reach_[2 * node] >= put.timestamp ? 2 * node : 2 * node + 1;
  return std::min(first_exact, sequences_[node - leaves]);
}

inline const Family* Replay::find_family(std::string_view name) {
  if (last_family_ != nullptr && same_bytes(last_family_->name, name)) return last_family_;
  const auto found = std::ranges::lower_bound(schema_.families, name, std::less{}, &Family::name);
  return found != schema_.families.end() && found->name == name ? last_family_ = &*found : nullptr;
}

// Replaces each column's cells with what `reduce` returns of them. It is given their family, or null if the
// schema has none, and may use the markers of the row and of that family.
template <class Reduce>
void Replay::reduce_columns(std::vector<Cell>& cells, Reduce reduce) {
  Cell* kept_end = cells.data();
  Cell* const end = cells.data() + cells.size();
  const Family* family = nullptr;
  if (!row_markers_.empty()) row_markers_.assign({});
  for (Cell* next = cells.data(); next != end;) {
    Cell* const begin = next++;
    while (next != end && same_column(*next, *begin)) ++next;
    const std::span<Cell> column(begin, next);
    if (begin->family.empty()) {
      row_markers_.assign(column);
    } else if (family == nullptr || !same_bytes(family->name, begin->family)) {
      family = find_family(begin->family);
      if (begin->qualifier.empty()) {
        family_markers_.assign(column);
      } else if (!family_markers_.empty()) {
        family_markers_.assign({});
      }
    }
    kept_end = close_up(reduce(column, family), kept_end);
  }
  cells.resize(static_cast<size_t>(kept_end - cells.data()));
}

inline uint64_t Replay::first_hiding(const Cell& put) const {
  return std::min(row_markers_.empty() ? WideMarkers::never : row_markers_.first_hiding(put),
                  family_markers_.empty() ? WideMarkers::never : family_markers_.first_hiding(put));
}

// The versions that a column's writes leave, newest first, at the front of `column`.
inline std::span<Cell> Replay::live_versions(std::span<Cell> column, uint32_t versions) {
  const auto stays = [this](const Cell& cell) {
    return is_put(cell) && first_hiding(cell) == WideMarkers::never;
  };
  if (column.size() == 1) return column.first(stays(column.front()) ? 1 : 0);
  return std::ranges::all_of(column, stays) ? newest_versions(column, versions)
                                            : replay_with_markers(column, versions);
}

std::span<Cell> Replay::replay_with_markers(std::span<Cell> column, uint32_t versions) {
  // A wide marker acts on this column as a delete of each version that it is the first to hide.
  writes_.clear();
  for (const Cell& cell : column) {
    if (!is_family_marker(cell.kind)) writes_.push_back(cell);
    if (const uint64_t hidden_at = is_put(cell) ? first_hiding(cell) : WideMarkers::never;
        hidden_at != WideMarkers::never) {
      writes_.push_back(
          {.timestamp = cell.timestamp, .sequence = hidden_at, .kind = CellKind::delete_version});
    }
  }
  std::ranges::sort(writes_, {}, [](const Cell& cell) { return std::pair(cell.sequence, is_put(cell)); });

  absl::btree_map<int64_t, const Cell*> live;
  for (const Cell& cell : writes_) {
    if (is_put(cell)) {
      live[cell.timestamp] = &cell;
      if (live.size() > versions) live.erase(live.begin());
    } else if (cell.kind == CellKind::delete_version) {
      live.erase(cell.timestamp);
    } else {
      live.erase(live.begin(), live.upper_bound(cell.timestamp));
    }
  }
  size_t place = live.size();
  for (const auto& [timestamp, cell] : live) column[--place] = *cell;
  return column.first(live.size());
}

void Replay::replay(std::vector<Cell>& cells, bool keep_recoverable) {
  reduce_columns(cells, [&](std::span<Cell> column, const Family* family) {
    if (family == nullptr) return column.first(0);
    std::span<Cell> live = live_versions(column, family->versions);
    // Expired versions are the oldest, so dropping them never changes which of the others get a slot.
    if (family->ttl_seconds && (!keep_recoverable || family->min_versions == 0)) {
      const int64_t oldest = oldest_unexpired(*family, now_);
      while (live.size() > family->min_versions && live.back().timestamp < oldest)
        live = live.first(live.size() - 1);
    }
    return live;
  });
}

void Replay::drop_displaced(std::vector<Cell>& cells) {
  reduce_columns(cells, [&](std::span<Cell> column, const Family* family) {
    if (family == nullptr || column.size() == 1) return column;
    Cell* kept_end = column.data();
    for (size_t begin = 0, end = 0; begin < column.size(); begin = end) {
      std::span<Cell> kept = column.subspan(begin, 1);
      end = begin + 1;
      if (is_put(column[begin])) {
        const uint64_t next_marker =
            std::min(row_markers_.first_after(column[begin]), family_markers_.first_after(column[begin]));
        while (end < column.size() && is_put(column[end]) && column[end].sequence < next_marker) ++end;
        kept = newest_versions(column.subspan(begin, end - begin), family->versions);
        std::ranges::sort(kept, {}, &Cell::sequence);
      }
      kept_end = close_up(kept, kept_end);
    }
    return std::span(column.data(), kept_end);
  });
}

}  // namespace rowmill::storage
