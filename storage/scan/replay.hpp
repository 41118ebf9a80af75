// What a row's writes amount to. Write order decides: a marker hides only what was written before it, the
// later of two puts with one timestamp wins, and a version that was pushed out stays gone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/cell.hpp"

namespace rowmill::storage {

// The least timestamp that has not outlived the family's TTL.
int64_t oldest_unexpired(const Family& family, int64_t now);

// The markers that cover many columns: those of one family, or those of a whole row.
class WideMarkers {
 public:
  static constexpr uint64_t never = UINT64_MAX;

  // Takes the family markers among `cells`, which are oldest first.
  void assign(std::span<const Cell> cells);
  bool empty() const { return sequences_.empty(); }
  // The sequence of the first marker written after `put`.
  uint64_t first_after(const Cell& put) const;
  // The sequence of the first marker that hides `put`.
  uint64_t first_hiding(const Cell& put) const;

 private:
  std::vector<uint64_t> sequences_;
  std::vector<std::pair<int64_t, uint64_t>> exact_;  // timestamp and sequence of each marker of one version
  // A binary tree over the markers: the greatest timestamp up to which one below the node deletes.
  std::vector<int64_t> reach_;
};

// Works on one row at a time, whose cells come in the order of stored_before, in O(n log n).
class Replay {
 public:
  // `schema` must outlive it.
  Replay(const Schema& schema, int64_t now) : schema_(schema), now_(now) {}

  // Given all of a row's writes, leaves the versions that a read can see, by column and then newest first.
  void keep_visible(std::vector<Cell>& cells) { replay(cells, false); }
  // The same, and also the expired versions that min_versions would bring back after a delete.
  void keep_recoverable(std::vector<Cell>& cells) { replay(cells, true); }
  // Given some adjacent writes, drops the puts that have no effect whatever is written before or after.
  void drop_displaced(std::vector<Cell>& cells);

 private:
  template <class Reduce>
  void reduce_columns(std::vector<Cell>& cells, Reduce reduce);
  const Family* find_family(std::string_view name);
  void replay(std::vector<Cell>& cells, bool keep_recoverable);
  std::span<Cell> live_versions(std::span<Cell> column, uint32_t versions);
  std::span<Cell> replay_with_markers(std::span<Cell> column, uint32_t versions);
  uint64_t first_hiding(const Cell& put) const;

  const Schema& schema_;
  int64_t now_;
  const Family* last_family_ = nullptr;
  WideMarkers row_markers_;
  WideMarkers family_markers_;
  std::vector<Cell> writes_;
};

}  // namespace rowmill::storage
