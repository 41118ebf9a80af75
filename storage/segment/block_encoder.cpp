#include "storage/segment/block_encoder.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "kernel/base/checksum.hpp"

namespace rowmill::storage {
namespace {

constexpr size_t small_chunk_bytes = size_t{48} << 10;
constexpr size_t max_dictionary_size = size_t{1} << 16;
// A dictionary is given up if nearly all of this many first strings differ.
constexpr size_t dictionary_trial = 512;
constexpr size_t max_distinct_in_trial = 480;

bool is_absent(std::string_view string) { return string.data() == nullptr; }

// Equal to checksum(), without the call.
[[gnu::always_inline]] inline uint64_t hash_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

uint8_t width_for(uint64_t greatest) {
  return greatest == 0 ? 0 : static_cast<uint8_t>(std::bit_ceil((std::bit_width(greatest) + 7) / 8U));
}

template <class Narrow, class Wide>
void append_deltas(Buffer& out, std::span<const Wide> numbers, Wide base) {
  char* target = out.extend(numbers.size() * sizeof(Narrow));
  for (size_t index = 0; index < numbers.size(); ++index) {
    store(target, index, static_cast<Narrow>(numbers[index] - base));
  }
}

template <class Wide>
void append_narrowed(Buffer& out, std::span<const Wide> numbers, Wide base, uint8_t width) {
  if (width == 1) append_deltas<uint8_t>(out, numbers, base);
  if (width == 2) append_deltas<uint16_t>(out, numbers, base);
  if (width == 4) append_deltas<uint32_t>(out, numbers, base);
  if (width == 8) append_deltas<uint64_t>(out, numbers, base);
}

struct StringSizes {
  size_t present = 0;
  size_t total = 0;
  size_t longest = 0;

  explicit StringSizes(std::span<const std::string_view> strings) {
    for (const std::string_view string : strings) {
      present += is_absent(string) ? 0 : 1;
      total += string.size();
      longest = std::max(longest, string.size());
    }
  }
  bool are_equal() const { return total == present * longest; }
};

}  // namespace

void BlockEncoder::start(const ColumnView& keys) {
  block_.resize(0);
  chunk_begin_ = 0;
  chunks_.clear();
  small_bytes_.resize(0);
  small_chunks_.clear();

  size_t longest = 0;
  for (uint32_t row = 0; row < keys.values; ++row)
    longest = std::max(longest, stored_value(keys, row).size());
  if (longest <= max_prefixed_key_bytes) {
    add_prefixed_keys(keys);
  } else {
    block_.append({keys.begins, (keys.values + 1) * sizeof(uint32_t)});
    block_.append({keys.data, load<uint32_t>(keys.begins, keys.values)});
    end_chunk(Encoding::offsets, keys.values);
  }
  add_bloom(keys);
}

[[gnu::flatten]] void BlockEncoder::add_prefixed_keys(ColumnView keys) {
  const uint32_t groups = (keys.values + key_group_rows - 1) / key_group_rows;
  const size_t table_bytes = key_table_bytes(groups);
  const size_t stem = common_prefix_size(stored_value(keys, 0), stored_value(keys, keys.values - 1));
  char* const chunk = block_.extend(table_bytes + groups * key_group_header_bytes +
                                    load<uint32_t>(keys.begins, keys.values) + key_padding_bytes);
  char* const offsets = chunk + key_hint_bytes(groups);
  char* next = chunk + table_bytes;
  for (uint32_t group = 0; group < groups; ++group) {
    store(offsets, group, static_cast<uint32_t>(next - chunk));
    char* const header = std::exchange(next, next + key_group_header_bytes);
    std::memset(header, 0, key_group_header_bytes);
    const uint32_t begin = group * key_group_rows;
    const std::string_view first = stored_value(keys, begin);
    store(chunk, group, sort_prefix(first, stem));
    for (uint32_t index = 0; index < std::min(key_group_rows, keys.values - begin); ++index) {
      std::string_view key = stored_value(keys, begin + index);
      const size_t shared = index == 0 ? 0 : common_prefix_size(first, key);
      key.remove_prefix(shared);
      store(header, index, static_cast<uint8_t>(shared));
      store(header, key_group_rows + index, static_cast<uint8_t>(key.size()));
      copy_with_slack(std::exchange(next, next + key.size()), key);
    }
  }
  store(offsets, groups, static_cast<uint32_t>(next - chunk));
  std::memset(next, 0, key_padding_bytes);
  block_.resize(static_cast<size_t>(next - block_.data()) + key_padding_bytes);
  end_chunk(Encoding::prefixed, keys.values, stem);
}

[[gnu::flatten]] void BlockEncoder::add_bloom(ColumnView keys) {
  const size_t words = (keys.values * bloom_bits_per_row + 63) / 64;
  char* const filter = block_.extend(words * sizeof(uint64_t));
  std::memset(filter, 0, words * sizeof(uint64_t));
  for (uint32_t row = 0; row < keys.values; ++row) {
    const uint64_t hash = hash_of(stored_value(keys, row));
    const size_t word = bloom_word(hash, words);
    store(filter, word, load<uint64_t>(filter, word) | bloom_bits(hash));
  }
  end_chunk(Encoding::bloom, keys.values);
}

void BlockEncoder::add_strings(std::span<const std::string_view> strings) {
  const StringSizes sizes(strings);
  const size_t offsets_bytes = sizes.total + strings.size() * sizeof(uint32_t);
  const size_t fixed_bytes = sizes.are_equal() ? sizes.longest * strings.size() : SIZE_MAX;
  if (sizes.longest > 0 && find_dictionary(strings, sizes.present)) {
    const uint8_t width = width_for(distinct_.size() - 1);
    const size_t dictionary_bytes =
        strings.size() * width + StringSizes(distinct_).total + distinct_.size() * sizeof(uint32_t);
    if (dictionary_bytes < std::min(offsets_bytes, fixed_bytes)) {
      append_narrowed<uint16_t>(block_, codes_, 0, width);
      append_with_offsets(distinct_);
      end_chunk(Encoding::dictionary, strings.size(), distinct_.size(), width);
      return;
    }
  }
  if (fixed_bytes > offsets_bytes) {
    append_with_offsets(strings);
    end_chunk(Encoding::offsets, strings.size());
    return;
  }
  char* next = block_.extend(fixed_bytes);
  for (const std::string_view string : strings) {
    if (is_absent(string)) {
      std::memset(next, 0, sizes.longest);
    } else {
      copy_with_slack(next, string);
    }
    next += sizes.longest;
  }
  end_chunk(Encoding::fixed, strings.size(), sizes.longest);
}

bool BlockEncoder::find_dictionary(std::span<const std::string_view> strings, size_t present) {
  const size_t most = std::min(present / 2, max_dictionary_size);
  slots_.assign(std::bit_ceil(2 * most + 1), 0);
  codes_.resize(strings.size());
  distinct_.clear();
  const size_t mask = slots_.size() - 1;
  size_t seen = 0;
  for (size_t index = 0; index < strings.size(); ++index) {
    const std::string_view string = strings[index];
    if (is_absent(string)) {
      codes_[index] = 0;
      continue;
    }
    ++seen;
    size_t slot = hash_of(string) & mask;
    while (slots_[slot] != 0 && !same_bytes(distinct_[slots_[slot] - 1], string)) slot = (slot + 1) & mask;
    if (slots_[slot] == 0) {
      if (distinct_.size() == (seen <= dictionary_trial ? std::min(most, max_distinct_in_trial) : most))
        return false;
      distinct_.push_back(string);
      slots_[slot] = static_cast<uint32_t>(distinct_.size());
    }
    codes_[index] = static_cast<uint16_t>(slots_[slot] - 1);
  }
  return true;
}

void BlockEncoder::append_with_offsets(std::span<const std::string_view> strings) {
  const size_t table_bytes = (strings.size() + 1) * sizeof(uint32_t);
  char* const table = block_.extend(table_bytes + StringSizes(strings).total);
  size_t offset = 0;
  store(table, 0, uint32_t{0});
  for (size_t index = 0; index < strings.size(); ++index) {
    if (!strings[index].empty()) copy_with_slack(table + table_bytes + offset, strings[index]);
    offset += strings[index].size();
    store(table, index + 1, static_cast<uint32_t>(offset));
  }
}

void BlockEncoder::add_presence(std::span<const std::string_view> strings) {
  if (std::ranges::any_of(strings, is_absent)) {
    const size_t size = (strings.size() + 7) / 8;
    auto* const bits = static_cast<uint8_t*>(std::memset(block_.extend(size), 0, size));
    for (size_t index = 0; index < strings.size(); ++index) {
      bits[index / 8] |= static_cast<uint8_t>((is_absent(strings[index]) ? 0 : 1) << (index % 8));
    }
  }
  end_chunk(Encoding::bitmap, strings.size());
}

void BlockEncoder::add_integers(std::span<const uint64_t> numbers) {
  // Mostly they are all equal, which memcmp finds fastest.
  const bool are_equal = std::equal(numbers.begin() + 1, numbers.end(), numbers.begin());
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (const uint64_t number : are_equal ? numbers.first(1) : numbers) {
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
  const uint8_t width = width_for(greatest - least);
  append_narrowed(block_, numbers, least, width);
  end_chunk(Encoding::integers, numbers.size(), least, width);
}

void BlockEncoder::end_chunk(Encoding encoding, size_t count, uint64_t parameter, uint8_t width) {
  const std::string_view bytes = block_.view().substr(chunk_begin_);
  ChunkEntry& chunk = chunks_.emplace_back(ChunkEntry{.checksum = checksum(bytes),
                                                      .parameter = parameter,
                                                      .offset = static_cast<uint32_t>(chunk_begin_),
                                                      .size = static_cast<uint32_t>(bytes.size()),
                                                      .count = static_cast<uint32_t>(count),
                                                      .encoding = encoding,
                                                      .width = width});
  if (bytes.size() <= small_chunk_bytes && encoding != Encoding::bloom) {
    chunk.offset = static_cast<uint32_t>(small_bytes_.size());
    small_chunks_.push_back(chunks_.size() - 1);
    small_bytes_.append(bytes);
    block_.resize(chunk_begin_);
  }
  chunk_begin_ = block_.size();
}

std::string_view BlockEncoder::finish(std::string_view head, std::string_view tail, IndexEntry& entry) {
  std::ranges::sort(small_chunks_, std::greater{},
                    [this](size_t chunk) { return std::pair(chunks_[chunk].size, chunk); });
  for (const size_t number : small_chunks_) {
    ChunkEntry& chunk = chunks_[number];
    const size_t waited_at = std::exchange(chunk.offset, static_cast<uint32_t>(block_.size()));
    block_.append(small_bytes_.view().substr(waited_at, chunk.size));
  }
  const size_t directory_begin = block_.size();
  block_.append(head);
  for (const ChunkEntry& chunk : chunks_) block_.append_value(chunk);
  block_.append(tail);
  entry.size = static_cast<uint32_t>(block_.size());
  entry.directory_size = static_cast<uint32_t>(block_.size() - directory_begin);
  entry.directory_checksum = checksum(block_.view().substr(directory_begin));
  return block_.view();
}

}  // namespace rowmill::storage
