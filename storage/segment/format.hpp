// What the writer and the reader of a segment agree on. docs/formats/segment.md has the layout.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kernel/base/sealed_file.hpp"

namespace rowmill::storage {

inline constexpr FileSignature segment_signature{"RMILLSEG", 1};

inline constexpr uint32_t max_block_rows = 16'384;

// A group of prefixed keys starts with two bytes for each key: how much it shares, and how much is its own.
inline constexpr uint32_t key_group_rows = 16;
inline constexpr size_t key_group_header_bytes = 2 * key_group_rows;
inline constexpr size_t max_prefixed_key_bytes = 255;
// Zeros after the last group, so that any key can be read with copies of this width.
inline constexpr size_t key_padding_bytes = 32;

// Prefixed keys start with a hint for each group, then with the groups' offsets. A hint is the sort_prefix()
// of the group's first key after the stem that all keys share, so a search seldom needs the keys themselves.
inline size_t key_hint_bytes(size_t groups) { return groups * sizeof(uint64_t); }
inline size_t key_table_bytes(size_t groups) {
  return key_hint_bytes(groups) + (groups + 1) * sizeof(uint32_t);
}

enum class Encoding : uint8_t {
  integers = 1,
  fixed = 2,
  offsets = 3,
  dictionary = 4,
  prefixed = 5,
  bitmap = 6,
  bloom = 7,
};

// One array of a block, as its directory describes it.
struct ChunkEntry {
  uint64_t checksum = 0;
  uint64_t parameter = 0;  // the integers' base, the fixed width, the dictionary's size or the keys' stem
  uint32_t offset = 0;     // from the start of the block
  uint32_t size = 0;
  uint32_t count = 0;
  Encoding encoding{};
  uint8_t width = 0;  // of an integer's delta or a dictionary's code
  uint16_t reserved = 0;
};

// Only puts, and at most one for each column of a row.
inline constexpr uint32_t block_is_plain = 1;
// Some cells take their timestamp from the layer.
inline constexpr uint32_t block_has_default_timestamps = 2;

struct IndexEntry {
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t directory_size = 0;  // the directory ends the block
  uint64_t directory_checksum = 0;
  // Of the cells that have their own. Inverted if none has.
  int64_t min_timestamp = INT64_MAX;
  int64_t max_timestamp = INT64_MIN;
  uint32_t rows = 0;
  uint32_t flags = 0;
  uint32_t first_row_size = 0;
  uint32_t last_row_size = 0;
};

struct Footer {
  uint64_t index_offset = 0;
  uint64_t blocks = 0;
  uint64_t max_sequence = 0;
  uint64_t checksum = 0;  // of the index and the fields above
};

static_assert(sizeof(ChunkEntry) == 32 && std::has_unique_object_representations_v<ChunkEntry>);
static_assert(sizeof(IndexEntry) == 56 && std::has_unique_object_representations_v<IndexEntry>);

// A row sets up to six bits in one word of its block's Bloom filter.
inline constexpr size_t bloom_bits_per_row = 10;

inline size_t bloom_word(uint64_t hash, size_t words) { return ((hash >> 36) * words) >> 28; }

inline uint64_t bloom_bits(uint64_t hash) {
  const auto bit = [hash](int field) { return uint64_t{1} << ((hash >> (6 * field)) & 63); };
  return bit(0) | bit(1) | bit(2) | bit(3) | bit(4) | bit(5);
}

}  // namespace rowmill::storage
