#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "kernel/base/batch.hpp"
#include "storage/filter/filter.hpp"
#include "storage/segment/block.hpp"
#include "storage/segment/segment.hpp"

namespace rowmill::storage {

// Rows of one block that a batch takes as they are stored.
struct BaseRows {
  std::shared_ptr<const Segment> segment;
  const Block* block = nullptr;
  std::vector<const DenseColumn*> columns;  // one for each of the batch's; null where it is absent
  std::vector<uint8_t> live;                // a bit for each row of the block; empty if all are live
  uint32_t begin = 0;
  uint32_t end = 0;
};

// Puts batches together from base rows and patches: rows that were resolved one by one. Without patches a
// batch points into the block. With them, each column is the block's values followed by the patches', and
// codes put them in key order.
class BatchDraft {
 public:
  explicit BatchDraft(size_t columns);

  // These are called in key order. A patch goes before base row `position`, and has a value for each column.
  void add_patch(uint32_t position, std::string_view key,
                 std::span<const std::optional<std::string_view>> values);
  void drop_base_row(uint32_t row) { edits_.push_back({row, false}); }

  uint32_t patches() const { return patches_; }
  bool is_full() const;

  // Makes the batch, unless it would have no rows, and starts the next. `base` may be null, and so may
  // `key_filter`, which judges each row by its key alone.
  std::optional<Batch> finish(const BaseRows* base, Filter* key_filter);

 private:
  struct Edit {
    uint32_t position;
    bool is_patch;
  };
  class Memory;
  class Pool;

  std::optional<std::vector<uint32_t>> select_base_rows(const BaseRows& base, Filter* key_filter);
  void order_selected_rows(const BaseRows& base, Filter* key_filter);
  void order_runs(const BaseRows& base);

  size_t columns_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<Memory> memory_;
  std::vector<Edit> edits_;
  uint32_t patches_ = 0;
  size_t patch_bytes_ = 0;
};

}  // namespace rowmill::storage
