#pragma once

#include <rowmill/column.hpp>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "storage/segment/format.hpp"

namespace rowmill::storage {

// Lays out one block after another, choosing each chunk's encoding. The directory lists the chunks in the
// order in which they were added.
class BlockEncoder {
 public:
  // Starts a block with the chunks of its keys and its Bloom filter.
  void start(const ColumnView& keys);

  // A string whose data() is null is absent: it reads back as any string.
  void add_strings(std::span<const std::string_view> strings);
  // Which of the strings are not absent.
  void add_presence(std::span<const std::string_view> strings);
  void add_integers(std::span<const uint64_t> numbers);

  // Ends the block with its directory: `head`, the chunks' entries and `tail`. Sets the entry's sizes and
  // checksum. The bytes are valid until the next start.
  std::string_view finish(std::string_view head, std::string_view tail, IndexEntry& entry);

 private:
  void add_prefixed_keys(ColumnView keys);
  void add_bloom(ColumnView keys);
  // Fills codes_ and distinct_, unless too few strings repeat.
  bool find_dictionary(std::span<const std::string_view> strings, size_t present);
  void append_with_offsets(std::span<const std::string_view> strings);
  // Makes a chunk of what was appended to block_ since the last one.
  void end_chunk(Encoding encoding, size_t count, uint64_t parameter = 0, uint8_t width = 0);

  Buffer block_;
  size_t chunk_begin_ = 0;
  std::vector<ChunkEntry> chunks_;
  // Small chunks wait here, to be put next to the directory and share its pages.
  Buffer small_bytes_;
  std::vector<size_t> small_chunks_;

  std::vector<uint32_t> slots_;  // a hash table of codes, plus one
  std::vector<uint16_t> codes_;
  std::vector<std::string_view> distinct_;
};

}  // namespace rowmill::storage
