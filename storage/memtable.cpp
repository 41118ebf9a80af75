#include "storage/memtable.hpp"

#include <algorithm>
#include <mutex>

namespace rowmill::storage {
namespace {

// A row's share of a half-full tree node.
constexpr size_t index_bytes_per_row = 48;

// What a flush costs, in steps along a row's writes.
constexpr size_t steps_per_flush = 1 << 20;
constexpr size_t bytes_per_flushed_step = 8;

// Copies `bytes` to `space`, and moves that on.
std::string_view copy_to(char*& space, std::string_view bytes) {
  space = std::ranges::copy(bytes, space).out;
  return {space - bytes.size(), bytes.size()};
}

}  // namespace

void Memtable::add(std::string_view row, std::span<const Cell> cells) {
  if (cells.empty()) return;
  const std::unique_lock lock(mutex_);
  // Keys often rise.
  auto place = rows_.empty() || rows_.rbegin()->first < row ? rows_.end() : rows_.lower_bound(row);
  size_t added = 0;
  if (place == rows_.end() || place->first != row) {
    auto* space = static_cast<char*>(keys_.allocate(row.size(), 1));
    place = rows_.emplace_hint(place, copy_to(space, row), nullptr);
    added += row.size() + index_bytes_per_row;
  }
  for (Cell cell : cells) {
    const size_t size = sizeof(Entry) + cell.family.size() + cell.qualifier.size() + cell.value.size();
    void* entry = cells_.allocate(size, alignof(Entry));
    char* space = static_cast<char*>(entry) + sizeof(Entry);
    cell.family = copy_to(space, cell.family);
    cell.qualifier = copy_to(space, cell.qualifier);
    cell.value = copy_to(space, cell.value);
    const Entry* older = place->second;
    place->second = new (entry) Entry{cell, older, older != nullptr ? older->depth + 1 : 0};
    added += size;
  }
  bytes_.store(bytes() + added, std::memory_order_relaxed);
}

void Memtable::read(const KeyRange& range, bool reversed, size_t limit, std::vector<Row>& rows) const {
  const size_t rows_before = rows.size();
  const std::shared_lock lock(mutex_);
  if (reversed) {
    auto next = range.stop.empty() ? rows_.end() : rows_.lower_bound(range.stop);
    for (; limit > 0 && next != rows_.begin() && (--next)->first >= range.start; --limit) {
      rows.push_back({next->first, next->second});
    }
  } else {
    auto next = rows_.lower_bound(range.start);
    for (; limit > 0 && next != rows_.end() && range.contains(next->first); --limit, ++next) {
      rows.push_back({next->first, next->second});
    }
  }
  size_t steps = 0;
  for (const Row& row : std::span(rows).subspan(rows_before)) steps += row.newest->depth;
  if (steps > 0) steps_walked_.fetch_add(steps, std::memory_order_relaxed);
}

size_t Memtable::rows() const {
  const std::shared_lock lock(mutex_);
  return rows_.size();
}

size_t Memtable::bytes() const { return bytes_.load(std::memory_order_relaxed); }

bool Memtable::is_slow_to_read() const {
  return steps_walked_.load(std::memory_order_relaxed) > steps_per_flush + bytes() / bytes_per_flushed_step;
}

}  // namespace rowmill::storage
