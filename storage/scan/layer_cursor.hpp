#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "storage/memtable.hpp"
#include "storage/scan/column_choice.hpp"
#include "storage/segment/block.hpp"
#include "storage/segment/segment.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// What the cursors of one region's layers cover.
struct CursorScope {
  KeyRange range;
  bool reversed = false;
  uint64_t sequence = 0;                  // of the snapshot
  std::optional<uint64_t> only_row_hash;  // if the range is one row
};

// Steps through the rows that one layer has in a scope. It touches a block only when it needs to, and must
// not be moved once started.
class LayerCursor {
 public:
  // Both must outlive the cursor.
  LayerCursor(const Layer& layer, const CursorScope& scope) : layer_(&layer), scope_(&scope) {}

  // These return whether there is a row.
  bool start();
  bool advance();

  const Layer& layer() const { return *layer_; }
  // Valid until the next move.
  std::string_view key() const { return key_; }

  // Appends the row's cells that affect `choice`, as they are stored. Returns whether they are known to be in
  // the order of stored_before. `choice` must outlive the cursor.
  bool read(const ColumnChoice& choice, std::vector<Cell>& cells);

  // How much of the layer a forward scan has left behind.
  uint64_t bytes_passed() const;

  // The rest is for a segment that is read forwards.
  const BlockInfo& info() const { return blocks_.front(); }
  const Block& block() {
    if (block_ == nullptr) block_ = &layer_->segment->block(current_info());
    return *block_;
  }
  uint32_t row() const { return row_; }
  // Where the scope ends in this block.
  uint32_t end_row() const { return end_; }
  // To a later row of this block or, from end_row(), to the next block. Returns whether there is a row.
  bool skip_to(uint32_t row);
  // The same within the block, leaving key() stale until the next move.
  void point_at(uint32_t row) { row_ = row; }

 private:
  struct ChosenColumns {
    const ColumnChoice* choice;
    std::vector<const DenseColumn*> columns;
  };

  const BlockInfo& current_info() const { return scope_->reversed ? blocks_.back() : blocks_.front(); }
  bool find_only_row();
  bool enter_block();
  bool leave_block();
  void load_key();
  bool fetch_memtable_rows(const KeyRange& range);
  bool advance_in_memtable();
  std::span<const DenseColumn* const> chosen_columns(const ColumnChoice& choice);
  void read_loose(const ColumnChoice& choice, uint32_t begin, uint32_t end, std::vector<Cell>& cells);

  const Layer* layer_;
  const CursorScope* scope_;
  std::string_view key_;
  // Rows of the block or of memtable_rows_.
  uint32_t begin_ = 0;
  uint32_t row_ = 0;
  uint32_t end_ = 0;

  std::span<const BlockInfo> blocks_;  // this one and those to come
  const Block* block_ = nullptr;
  std::vector<ChosenColumns> chosen_;  // of this block
  KeyChunk::Space key_space_;

  std::vector<Memtable::Row> memtable_rows_;  // in scan order
  size_t memtable_limit_ = 0;                 // how many were asked for
};

}  // namespace rowmill::storage
