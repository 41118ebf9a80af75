#pragma once

#include <rowmill/buffer.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// The combiner's hash table: one total for each distinct key. Short keys and the totals lie in the slots, so
// a record costs one cache miss, and those of a few hundred records overlap.
class CombiningTable {
 public:
  // As `fold` in the plugin ABI.
  using Fold = std::function<void(char* const* totals, const char* values, uint32_t count)>;
  using Emit = std::function<void(Batch)>;

  // It empties itself into `emit` rather than grow past about `budget_bytes`, or when keys do not come back.
  CombiningTable(uint32_t value_width, size_t budget_bytes, Fold fold, Emit emit);

  // `records` has a key and a value column.
  void add(const Batch& records);
  // Emits every key with its total, and forgets them.
  void drain();

 private:
  struct Unmap {
    size_t bytes;
    void operator()(char* pages) const;
  };

  void allocate(unsigned slot_bits);
  void make_room();
  void add_part(const Batch& records, uint32_t begin, uint32_t count);
  uint64_t hash_of(Head head) const;
  std::string_view long_key(Head head) const;
  void prefetch_long_key(const char* slot) const;
  std::string_view key_in(const char* slot) const;
  size_t slot_count() const { return size_t{1} << slot_bits_; }
  size_t bytes_with(unsigned slot_bits) const { return (slot_bytes_ << slot_bits) + long_keys_.size(); }
  char* home_of(uint64_t hash) const { return slots_.get() + (hash >> (64 - slot_bits_)) * slot_bytes_; }

  uint32_t value_width_;
  size_t slot_bytes_;
  size_t budget_bytes_;
  Fold fold_;
  Emit emit_;
  uint64_t seed_;

  // A slot is a Head and a total. The Head is a key of up to 15 bytes, with its size plus one in the last
  // byte; or a longer key's hash, and its place in long_keys_ under a last byte of 0xFF; or zero if the slot
  // is free.
  std::unique_ptr<char, Unmap> slots_;
  unsigned slot_bits_ = 0;
  size_t used_ = 0;
  Buffer long_keys_;    // each after its 4-byte size
  size_t returns_ = 0;  // records whose key was in the table and was not the one just before
};

}  // namespace rowmill::engine
