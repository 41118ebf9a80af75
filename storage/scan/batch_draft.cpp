#include "storage/scan/batch_draft.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <numeric>

namespace rowmill::storage {
namespace {

constexpr uint32_t max_patches = max_block_rows;
constexpr size_t max_patch_bytes = size_t{1} << 20;
static_assert(max_block_rows + max_patches <= UINT16_MAX, "a code names any base row or patch");

ColumnView absent_column(uint32_t rows) {
  static constexpr std::array<uint8_t, max_block_rows / 8> no_rows{};
  return {.data = "", .present = no_rows.data(), .values = rows};
}

std::vector<uint32_t> rows_between(uint32_t begin, uint32_t end) {
  std::vector<uint32_t> rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

std::vector<uint32_t> passing_rows(Filter& filter, const ColumnView& keys, uint32_t begin, uint32_t end) {
  std::vector<uint32_t> rows;
  rows.reserve(end - begin);
  if (begin < end) filter.select(keys, begin, end, rows);
  return rows;
}

bool has_width(const ColumnView& column, uint32_t width) {
  for (uint32_t row = 0; row < column.values; ++row) {
    if (is_present(column, row) && stored_value(column, row).size() != width) return false;
  }
  return true;
}

// The values of `base` and then those of `patches`. In each they lie back to back.
ColumnView join_values(const ColumnView& base, const ColumnView& patches, Buffer& data, Buffer& offsets) {
  ColumnView joined{.values = base.values + patches.values};
  const uint32_t base_begin = base.begins == nullptr ? 0 : load<uint32_t>(base.begins);
  const uint32_t base_size = base.begins == nullptr ? base.values * base.width
                                                    : load<uint32_t>(base.begins, base.values) - base_begin;
  data.append({base.data + base_begin, base_size});
  // Absent patches take up the width too, so it must be small.
  if (base.begins == nullptr && base.width <= sizeof(Head) && has_width(patches, base.width)) {
    joined.width = base.width;
    for (uint32_t patch = 0; patch < patches.values; ++patch) {
      const std::string_view value = stored_value(patches, patch);
      copy_wide<sizeof(Head)>(data.extend(base.width), value.data(), value.size());
    }
  } else {
    data.append({patches.data, load<uint32_t>(patches.begins, patches.values)});
    auto* next = reinterpret_cast<uint32_t*>(offsets.extend((joined.values + 1) * sizeof(uint32_t)));
    for (uint32_t value = 0; value < base.values; ++value) {
      *next++ = base.begins == nullptr ? value * base.width : load<uint32_t>(base.begins, value) - base_begin;
    }
    for (uint32_t patch = 0; patch <= patches.values; ++patch) {
      *next++ = base_size + load<uint32_t>(patches.begins, patch);
    }
    joined.begins = offsets.data();
    joined.ends = offsets.data() + sizeof(uint32_t);
  }
  joined.data = data.data();
  return joined;
}

}  // namespace

// All that one batch points to.
class BatchDraft::Memory {
 public:
  explicit Memory(size_t columns) : patch_columns(columns) {}

  void clear() {
    segment.reset();
    block = nullptr;
    patch_keys.clear();
    for (ColumnBuilder& column : patch_columns) column.clear();
    order.clear();
    base_keys_.reset();
    keys_.reset();
    buffers_used_ = 0;
  }

  ColumnView base_column(const DenseColumn* stored) {
    if (stored == nullptr) return absent_column(base_rows);
    ColumnView column = stored->values.slice(first, first + base_rows, buffer());
    if (const uint8_t* bits = stored->present.bits()) column.present = bits + first / 8;
    return column;
  }

  const ColumnView& base_keys() {
    if (!base_keys_) base_keys_ = block->keys().slice(first, first + base_rows, buffer(), buffer());
    return *base_keys_;
  }

  const ColumnView& keys() {
    if (!keys_) keys_ = block == nullptr ? patch_keys.view() : patched(base_keys(), patch_keys);
    return *keys_;
  }

  ColumnView patched(const ColumnView& base, ColumnBuilder& builder) {
    if (order.empty()) return base;
    const ColumnView patches = builder.view();
    ColumnView column = join_values(base, patches, buffer(), buffer());
    column.codes = reinterpret_cast<const char*>(order.data());
    if (base.codes != nullptr) {
      auto* const joined = allocate<uint16_t>(base_rows + patches.values);
      std::memcpy(joined, base.codes, base_rows * sizeof(uint16_t));
      std::iota(joined + base_rows, joined + base_rows + patches.values, base.values);
      auto* const codes = allocate<uint16_t>(order.size());
      std::ranges::transform(order, codes, [joined](uint16_t source) { return joined[source]; });
      column.codes = reinterpret_cast<const char*>(codes);
    }
    if (base.present != nullptr || patches.present != nullptr) {
      auto* const bits = allocate<uint8_t>((order.size() + 7) / 8);
      std::memset(bits, 0, (order.size() + 7) / 8);
      for (size_t row = 0; row < order.size(); ++row) {
        const uint32_t source = order[row];
        const bool present =
            source < base_rows ? is_present(base, source) : is_present(patches, source - base_rows);
        bits[row / 8] |= static_cast<uint8_t>((present ? 1 : 0) << (row % 8));
      }
      column.present = bits;
    }
    return column;
  }

  std::shared_ptr<const Segment> segment;
  const Block* block = nullptr;
  uint32_t first = 0;  // the block's row that is base row 0; it starts a group of keys and a byte of a bitmap
  uint32_t base_rows = 0;
  ColumnBuilder patch_keys;
  std::vector<ColumnBuilder> patch_columns;
  // Each row's source: a base row or, from base_rows on, a patch. Empty unless there are both.
  std::vector<uint16_t> order;

 private:
  Buffer& buffer() {
    if (buffers_used_ == buffers_.size()) buffers_.emplace_back();
    Buffer& unused = buffers_[buffers_used_++];
    unused.clear();
    return unused;
  }

  template <class T>
  T* allocate(size_t count) {
    return reinterpret_cast<T*>(buffer().extend(count * sizeof(T)));
  }

  std::optional<ColumnView> base_keys_;
  std::optional<ColumnView> keys_;
  std::deque<Buffer> buffers_;
  size_t buffers_used_ = 0;
};

// Takes back the memory of batches that have been dropped, on any thread: fresh pages cost more than
// decoding into them does.
class BatchDraft::Pool : public std::enable_shared_from_this<Pool> {
 public:
  std::shared_ptr<Memory> take(size_t columns) {
    std::unique_ptr<Memory> memory;
    {
      const std::lock_guard lock(mutex_);
      if (count_ > 0) memory = std::move(unused_[--count_]);
    }
    if (!memory) memory = std::make_unique<Memory>(columns);
    return {memory.release(),
            [pool = shared_from_this()](Memory* used) { pool->put(std::unique_ptr<Memory>(used)); }};
  }

 private:
  void put(std::unique_ptr<Memory> memory) {
    memory->clear();
    const std::lock_guard lock(mutex_);
    if (count_ < unused_.size()) unused_[count_++] = std::move(memory);
  }

  std::mutex mutex_;
  std::array<std::unique_ptr<Memory>, 8> unused_;
  size_t count_ = 0;
};

BatchDraft::BatchDraft(size_t columns)
    : columns_(columns), pool_(std::make_shared<Pool>()), memory_(pool_->take(columns)) {}

void BatchDraft::add_patch(uint32_t position, std::string_view key,
                           std::span<const std::optional<std::string_view>> values) {
  edits_.push_back({position, true});
  ++patches_;
  memory_->patch_keys.add(key);
  patch_bytes_ += key.size();
  for (size_t column = 0; column < columns_; ++column) {
    if (values[column]) {
      memory_->patch_columns[column].add(*values[column]);
      patch_bytes_ += values[column]->size();
    } else {
      memory_->patch_columns[column].add_absent();
    }
  }
}

bool BatchDraft::is_full() const { return patches_ == max_patches || patch_bytes_ >= max_patch_bytes; }

// The base rows that are in range, live, not dropped and passed by the filter. Nothing: all of them.
std::optional<std::vector<uint32_t>> BatchDraft::select_base_rows(const BaseRows& base, Filter* key_filter) {
  const uint32_t first = memory_->first;
  if (key_filter == nullptr && base.begin == first && base.live.empty() && edits_.empty())
    return std::nullopt;
  std::vector<uint32_t> rows = key_filter != nullptr ? passing_rows(*key_filter, memory_->base_keys(),
                                                                    base.begin - first, base.end - first)
                                                     : rows_between(base.begin - first, base.end - first);
  if (base.live.empty() && edits_.empty()) return rows;

  std::array<uint8_t, max_block_rows / 8> kept;
  kept.fill(0xFF);
  std::ranges::copy(base.live, kept.begin());
  for (const Edit& edit : edits_) {
    if (!edit.is_patch) kept[edit.position / 8] &= static_cast<uint8_t>(~(1U << (edit.position % 8)));
  }
  const ColumnView mask{.present = kept.data() + first / 8};
  size_t count = 0;
  for (const uint32_t row : rows) {
    rows[count] = row;
    count += is_present(mask, row) ? 1 : 0;
  }
  rows.resize(count);
  return rows;
}

// Fills the memory's order with the base rows that are selected, and the patches that pass the filter.
void BatchDraft::order_selected_rows(const BaseRows& base, Filter* key_filter) {
  const std::vector<uint32_t> base_rows = *select_base_rows(base, key_filter);
  const std::vector<uint32_t> passed =
      key_filter != nullptr ? passing_rows(*key_filter, memory_->patch_keys.view(), 0, patches_)
                            : rows_between(0, patches_);
  std::erase_if(edits_, [](const Edit& edit) { return !edit.is_patch; });
  memory_->order.resize(base_rows.size() + passed.size());
  uint16_t* next = memory_->order.data();
  auto row = base_rows.begin();
  for (const uint32_t patch : passed) {
    const uint32_t position = edits_[patch].position - memory_->first;
    while (row != base_rows.end() && *row < position) *next++ = static_cast<uint16_t>(*row++);
    *next++ = static_cast<uint16_t>(memory_->base_rows + patch);
  }
  std::copy(row, base_rows.end(), next);
}

// The same where only the edits leave rows out, so that the runs between them can be written in wide steps.
void BatchDraft::order_runs(const BaseRows& base) {
  constexpr uint16_t step = 32;
  std::vector<uint16_t>& order = memory_->order;
  order.resize(memory_->base_rows + patches_ + step);
  uint16_t* next = order.data();
  uint32_t row = base.begin;
  const auto take_run = [&](uint32_t end) {
    uint32_t done = 0;
    do {
      uint16_t* const target = next + done;
      const auto from = static_cast<uint16_t>(row - memory_->first + done);
      for (uint16_t index = 0; index < step; ++index) target[index] = static_cast<uint16_t>(from + index);
      done += step;
    } while (row + done < end);
    next += end - std::exchange(row, end);
  };
  auto patch = static_cast<uint16_t>(memory_->base_rows);
  for (const Edit& edit : edits_) {
    take_run(std::max(row, edit.position));
    *next = patch;
    next += edit.is_patch ? 1 : 0;
    patch += edit.is_patch ? 1 : 0;
    row += edit.is_patch ? 0 : 1;
  }
  take_run(base.end);
  order.resize(static_cast<size_t>(next - order.data()));
}

std::optional<Batch> BatchDraft::finish(const BaseRows* base, Filter* key_filter) {
  Memory& memory = *memory_;
  Batch batch;
  if (base == nullptr || base->begin == base->end) {
    batch.rows = patches_;
    if (key_filter != nullptr)
      batch.selection = passing_rows(*key_filter, memory.patch_keys.view(), 0, patches_);
    for (ColumnBuilder& column : memory.patch_columns) batch.columns.push_back(column.view());
  } else {
    memory.segment = base->segment;
    memory.block = base->block;
    memory.first = base->begin / key_group_rows * key_group_rows;
    batch.rows = memory.base_rows = base->end - memory.first;
    if (patches_ == 0) {
      batch.selection = select_base_rows(*base, key_filter);
    } else {
      key_filter == nullptr && base->live.empty() ? order_runs(*base)
                                                  : order_selected_rows(*base, key_filter);
      batch.rows = static_cast<uint32_t>(memory.order.size());
    }
    for (size_t column = 0; column < columns_ && batch.selected() > 0; ++column) {
      batch.columns.push_back(
          memory.patched(memory.base_column(base->columns[column]), memory.patch_columns[column]));
    }
  }
  if (batch.selected() == batch.rows) batch.selection.reset();
  batch.keys = [&memory] { return memory.keys(); };
  batch.owner = std::exchange(memory_, pool_->take(columns_));
  edits_.clear();
  patches_ = 0;
  patch_bytes_ = 0;
  if (batch.selected() == 0) return std::nullopt;
  return batch;
}

}  // namespace rowmill::storage
