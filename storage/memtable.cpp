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

template <class T>
char* Memtable::allocate(size_t extra) {
  bytes_.store(bytes() + sizeof(T) + extra, std::memory_order_relaxed);
  return static_cast<char*>(arena_.allocate(sizeof(T) + extra, alignof(T)));
}

Memtable::Index::const_iterator Memtable::first_from(std::string_view key) const {
  Row wanted{key};
  return rows_.lower_bound(Slot(wanted));
}

Memtable::Row& Memtable::find_or_add(std::string_view key) {
  Row wanted{key};
  const Slot slot(wanted);
  // Keys often rise.
  const auto place = rows_.empty() || *rows_.rbegin() < slot ? rows_.end() : rows_.lower_bound(slot);
  if (place != rows_.end() && !(slot < *place)) return *place->row;
  char* row = allocate<Row>(key.size());
  char* space = row + sizeof(Row);
  bytes_.store(bytes() + index_bytes_per_row, std::memory_order_relaxed);
  return *rows_.insert(place, Slot(*new (row) Row{copy_to(space, key)}))->row;
}

void Memtable::add(std::string_view row, std::span<const Cell> cells) {
  if (cells.empty()) return;
  const std::unique_lock lock(mutex_);
  const Entry*& newest = find_or_add(row).newest;
  for (Cell cell : cells) {
    char* entry = allocate<Entry>(cell.family.size() + cell.qualifier.size() + cell.value.size());
    char* space = entry + sizeof(Entry);
    cell.family = copy_to(space, cell.family);
    cell.qualifier = copy_to(space, cell.qualifier);
    cell.value = copy_to(space, cell.value);
    newest = new (entry) Entry{cell, newest, newest != nullptr ? newest->depth + 1 : 0};
  }
}

void Memtable::read(const KeyRange& range, bool reversed, size_t limit, std::vector<Row>& rows) const {
  const size_t rows_before = rows.size();
  const std::shared_lock lock(mutex_);
  if (reversed) {
    auto next = range.stop.empty() ? rows_.end() : first_from(range.stop);
    for (; limit > 0 && next != rows_.begin() && (--next)->row->key >= range.start; --limit) {
      rows.push_back(*next->row);
    }
  } else {
    auto next = first_from(range.start);
    for (; limit > 0 && next != rows_.end() && range.contains(next->row->key); --limit, ++next) {
      rows.push_back(*next->row);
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
