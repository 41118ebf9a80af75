#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "storage/scan/layer_cursor.hpp"

namespace rowmill::storage {

// The regions that may have rows in `range`.
std::span<const RegionSnapshot> regions_in(const TableSnapshot& snapshot, const KeyRange& range);

// Steps through the rows of one region, across its layers. Cursors wait in a heap until their row comes.
class LayerMerge {
 public:
  LayerMerge() = default;
  LayerMerge(const LayerMerge&) = delete;

  // Goes before the first of the region's rows in `range`. `region` must outlive the scan.
  void open(const RegionSnapshot& region, const KeyRange& range, bool reversed = false);
  void close();

  // Leaves the current row, if any, and enters the next. Returns whether there is one.
  bool next();
  std::string_view key() const { return current_.front()->key(); }
  // Replaces `cells` with those of the current row that affect `choice`, in the order of stored_before. Their
  // sequences follow write order across layers, and each has a timestamp.
  void read(const ColumnChoice& choice, std::vector<Cell>& cells);

  uint64_t bytes_passed() const;
  // For a reader that has met something out of order. Throws `damaged`, naming the segment at fault.
  void verify_segments() const;

  // The rest lets a caller step through one layer by itself.
  // The cursors that are not at the current row. The first is at the earliest row.
  std::span<LayerCursor* const> waiting() const { return waiting_; }
  void withdraw(LayerCursor& cursor);
  void put_back(LayerCursor& cursor);
  // The two halves of next(). Entering needs a waiting cursor.
  void leave_row();
  void enter_row();
  // Whether there is a current row, and it is only in layers that are newer than a withdrawn cursor's.
  bool is_newer_than(const LayerCursor& withdrawn) const {
    return !current_.empty() && current_.front() > &withdrawn;
  }
  // As read(), for the current row, if any, together with the row of a withdrawn cursor.
  void read_with(LayerCursor& withdrawn, const ColumnChoice& choice, std::vector<Cell>& cells);

 private:
  using Cursors = absl::InlinedVector<LayerCursor*, 8>;

  bool comes_after(const LayerCursor* left, const LayerCursor* right) const;
  auto heap_order() const {
    return [this](const LayerCursor* left, const LayerCursor* right) { return comes_after(left, right); };
  }

  CursorScope scope_;
  std::vector<LayerCursor> cursors_;  // oldest layer first
  Cursors waiting_;
  Cursors current_;  // oldest layer first
};

}  // namespace rowmill::storage
