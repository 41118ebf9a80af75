#include "storage/memtable.hpp"

#include <cstring>
#include <mutex>

namespace rowmill::storage {
namespace {

// A row's share of a half-full tree node.
constexpr size_t index_bytes_per_row = 48;

}  // namespace

void Memtable::add(std::string_view row, std::span<const Cell> cells) {
  if (cells.empty()) return;
  const std::unique_lock lock(mutex_);
  auto place = rows_.lower_bound(row);
  if (place == rows_.end() || place->first != row) {
    place = rows_.emplace_hint(place, copy(row), nullptr);
    bytes_ += index_bytes_per_row;
  }
  for (Cell cell : cells) {
    cell.family = copy(cell.family);
    cell.qualifier = copy(cell.qualifier);
    cell.value = copy(cell.value);
    place->second = new (allocate(sizeof(Entry), alignof(Entry))) Entry{cell, place->second};
  }
}

void Memtable::read(const KeyRange& range, bool reversed, size_t limit, std::vector<Row>& rows) const {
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
}

size_t Memtable::rows() const {
  const std::shared_lock lock(mutex_);
  return rows_.size();
}

size_t Memtable::bytes() const {
  const std::shared_lock lock(mutex_);
  return bytes_;
}

std::string_view Memtable::copy(std::string_view bytes) {
  if (bytes.empty()) return {};
  return {static_cast<char*>(std::memcpy(allocate(bytes.size(), 1), bytes.data(), bytes.size())),
          bytes.size()};
}

void* Memtable::allocate(size_t size, size_t alignment) {
  bytes_ += size;
  return arena_.allocate(size, alignment);
}

}  // namespace rowmill::storage
