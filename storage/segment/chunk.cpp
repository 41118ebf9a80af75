#include "storage/segment/chunk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "kernel/base/checksum.hpp"
#include "storage/cell.hpp"

namespace rowmill::storage {
namespace {

// Calls `visit` with each number below `count`. The inner loop has a fixed length so that it vectorises.
template <class Visitor>
[[gnu::always_inline]] inline void for_each_index(size_t count, Visitor visit) {
  constexpr size_t stride = 256;
  size_t done = 0;
  for (; done + stride <= count; done += stride) {
    for (size_t index = 0; index < stride; ++index) visit(done + index);
  }
  for (; done < count; ++done) visit(done);
}

template <class Code>
bool codes_are_within(const char* codes, size_t count, Code last) {
  Code faults = 0;
  for_each_index(count, [&](size_t index) { faults |= static_cast<Code>(load<Code>(codes, index) > last); });
  return faults == 0;
}

[[gnu::noinline]] void widen(const uint8_t* __restrict narrow, size_t count, uint16_t* __restrict wide) {
  for_each_index(count, [&](size_t index) { wide[index] = narrow[index]; });
}

// Makes `column` of `values` + 1 offsets and the bytes that follow them, if `bytes` can hold that.
bool lay_out_offsets(std::string_view bytes, uint64_t values, ColumnView& column) {
  if (values >= bytes.size() / sizeof(uint32_t)) return false;
  column = {.data = bytes.data() + (values + 1) * sizeof(uint32_t),
            .begins = bytes.data(),
            .ends = bytes.data() + sizeof(uint32_t),
            .values = static_cast<uint32_t>(values)};
  return true;
}

bool offsets_are_sound(const ColumnView& column, const char* chunk_end) {
  uint32_t faults = 0;
  for_each_index(column.values, [&](size_t index) {
    faults |=
        static_cast<uint32_t>(load<uint32_t>(column.begins, index) > load<uint32_t>(column.ends, index));
  });
  return faults == 0 && load<uint32_t>(column.begins, column.values) == chunk_end - column.data;
}

ColumnView slice_values(ColumnView column, uint32_t begin, uint32_t end) {
  column.values = end - begin;
  if (column.begins == nullptr) {
    column.data += size_t{begin} * column.width;
  } else {
    column.begins += begin * sizeof(uint32_t);
    column.ends += begin * sizeof(uint32_t);
  }
  return column;
}

struct KeyGroup {
  // Either half of the header.
  using Sizes = uint8_t __attribute__((vector_size(key_group_rows)));

  const char* header;

  size_t shared(size_t key) const { return load<uint8_t>(header, key); }
  size_t own(size_t key) const { return load<uint8_t>(header, key_group_rows + key); }
  const char* bytes() const { return header + key_group_header_bytes; }

  // They are the keys that follow the first.
  uint32_t sharing_more_than(uint8_t size) const {
    const auto flags = std::bit_cast<std::array<uint64_t, 2>>((load<Sizes>(header) > size) & 1);
    return static_cast<uint32_t>(((flags[0] + flags[1]) * 0x0101'0101'0101'0101) >> 56);
  }

  // The sum of own() over the keys before `key`, eight at a time.
  size_t own_before(size_t key) const {
    const auto pair_sums = [](uint64_t word, size_t count) {
      constexpr uint64_t even = 0x00FF'00FF'00FF'00FF;
      word &= ~(~uint64_t{0} << (4 * count) << (4 * count));
      return (word & even) + ((word >> 8) & even);
    };
    const size_t low = std::min<size_t>(key, 8);
    const uint64_t sums = pair_sums(load<uint64_t>(header + key_group_rows, 0), low) +
                          pair_sums(load<uint64_t>(header + key_group_rows, 1), key - low);
    return (sums * 0x0001'0001'0001'0001) >> 48;
  }

  // Writes a key whose own bytes are at `source`, and up to key_padding_bytes after it. Returns its size.
  [[gnu::always_inline]] size_t decode(size_t key, const char* source, char* target) const {
    const size_t shared_size = shared(key);
    const size_t own_size = own(key);
    if (std::max(shared_size, own_size) <= key_padding_bytes) [[likely]] {
      std::memcpy(target, bytes(), key_padding_bytes);
      std::memcpy(target + shared_size, source, key_padding_bytes);
    } else {
      for (size_t done = 0; done < shared_size; done += key_padding_bytes) {
        std::memcpy(target + done, bytes() + done, key_padding_bytes);
      }
      for (size_t done = 0; done < own_size; done += key_padding_bytes) {
        std::memcpy(target + shared_size + done, source + done, key_padding_bytes);
      }
    }
    return shared_size + own_size;
  }

  // Writes the keys from `target + size` on, and where each ends to `ends`. Returns where the last does.
  size_t decode_all(char* target, size_t size, char* ends) const {
    const char* source = bytes();
    // Each part of each key fits one copy if no size has a higher bit.
    constexpr uint64_t high_bits = 0x0101'0101'0101'0101 * (256 - key_padding_bytes);
    const auto word = [this](size_t index) { return load<uint64_t>(header, index); };
    if (((word(0) | word(1) | word(2) | word(3)) & high_bits) != 0) {
      for (size_t key = 0; key < key_group_rows; source += own(key++)) {
        size += decode(key, source, target + size);
        store(ends, key, static_cast<uint32_t>(size));
      }
      return size;
    }
    const auto first = load<std::array<char, key_padding_bytes>>(source);
#pragma GCC unroll 16
    for (size_t key = 0; key < key_group_rows; ++key) {
      const size_t shared_size = shared(key);
      const size_t own_size = own(key);
      store(target + size, 0, first);
      std::memcpy(target + size + shared_size, source, key_padding_bytes);
      source += own_size;
      size += shared_size + own_size;
      store(ends, key, static_cast<uint32_t>(size));
    }
    return size;
  }

  bool is_sound(size_t size) const {
    const auto shared_sizes = load<Sizes>(header, 0);
    const auto own_sizes = load<Sizes>(header, 1);
    static_assert(max_prefixed_key_bytes == UINT8_MAX);
    const auto faults =
        std::bit_cast<std::array<uint64_t, 2>>((shared_sizes > own_sizes[0]) | (shared_sizes > ~own_sizes));
    return (faults[0] | faults[1]) == 0 && shared(0) == 0 &&
           key_group_header_bytes + own_before(key_group_rows) == size;
  }
};

}  // namespace

void BlockPlace::fail(const char* fault) const {
  throw Error(ErrorCode::damaged, fmt::format("{}: block {} is damaged: {}", path->string(), number, fault));
}

void Chunk::open(const ChunkEntry& entry, std::string_view bytes, const BlockPlace& place) {
  entry_ = entry;
  data_ = bytes.data();
  place_ = &place;
  place.require(lay_out(), "a chunk has an unknown encoding or the wrong size");
}

void Chunk::check_first_time() const {
  place_->require(checksum({data_, entry_.size}) == entry_.checksum, "a chunk's checksum does not match");
  place_->require(is_sound(), "a chunk points outside its data");
  checked_.store(true, std::memory_order_release);
}

bool IntegerChunk::lay_out() {
  return entry_.encoding == Encoding::integers && std::popcount(entry_.width) <= 1 && entry_.width <= 8 &&
         entry_.size == uint64_t{entry_.count} * entry_.width;
}

bool BitmapChunk::lay_out() {
  return entry_.encoding == Encoding::bitmap && (entry_.size == 0 || entry_.size == (entry_.count + 7) / 8);
}

bool BloomChunk::lay_out() {
  return entry_.encoding == Encoding::bloom && entry_.size != 0 && entry_.size % sizeof(uint64_t) == 0;
}

bool BloomChunk::may_contain(uint64_t hash) const {
  check();
  return (bloom_bits(hash) & ~load<uint64_t>(data_, bloom_word(hash, entry_.size / sizeof(uint64_t)))) == 0;
}

bool StringChunk::lay_out() {
  const std::string_view bytes(data_, entry_.size);
  const uint64_t code_bytes = uint64_t{entry_.count} * entry_.width;
  switch (entry_.encoding) {
    case Encoding::fixed:
      values_ = {.data = data_, .width = static_cast<uint32_t>(entry_.parameter), .values = entry_.count};
      return uint64_t{values_.width} * values_.values == bytes.size();
    case Encoding::offsets:
      return lay_out_offsets(bytes, entry_.count, values_);
    case Encoding::dictionary:
      return entry_.width <= 2 && code_bytes <= bytes.size() && entry_.parameter >= 1 &&
             entry_.parameter <= std::min(entry_.count, 1U << (8 * entry_.width)) &&
             lay_out_offsets(bytes.substr(code_bytes), entry_.parameter, values_);
    default:
      return false;
  }
}

bool StringChunk::is_sound() const {
  if (entry_.encoding == Encoding::fixed) return true;
  if (!offsets_are_sound(values_, data_ + entry_.size)) return false;
  if (entry_.encoding == Encoding::offsets || entry_.width == 0) return true;
  return entry_.width == 1 ? codes_are_within(data_, entry_.count, static_cast<uint8_t>(values_.values - 1))
                           : codes_are_within(data_, entry_.count, static_cast<uint16_t>(values_.values - 1));
}

ColumnView StringChunk::slice(uint32_t begin, uint32_t end, Buffer& codes) const {
  check();
  if (entry_.encoding != Encoding::dictionary) return slice_values(values_, begin, end);
  ColumnView column = values_;
  if (entry_.width == sizeof(uint16_t)) {
    column.codes = data_ + begin * sizeof(uint16_t);
    return column;
  }
  codes.resize((end - begin) * sizeof(uint16_t));
  if (entry_.width == 0) {
    std::memset(codes.data(), 0, codes.size());
  } else {
    widen(reinterpret_cast<const uint8_t*>(data_) + begin, end - begin,
          reinterpret_cast<uint16_t*>(codes.data()));
  }
  column.codes = codes.data();
  return column;
}

bool KeyChunk::lay_out() {
  if (is_prefixed()) return entry_.size >= key_table_bytes(groups()) + key_padding_bytes;
  return entry_.encoding == Encoding::offsets &&
         lay_out_offsets({data_, entry_.size}, entry_.count, whole_keys_);
}

bool KeyChunk::is_sound() const {
  if (!is_prefixed()) return offsets_are_sound(whole_keys_, data_ + entry_.size);
  for (uint32_t group = 0; group < groups(); ++group) {
    const size_t begin = group_offset(group);
    const size_t end = group_offset(group + 1);
    if (begin + key_group_header_bytes > end || end + key_padding_bytes > entry_.size) return false;
    if (!KeyGroup{data_ + begin}.is_sound(end - begin)) return false;
  }
  return entry_.parameter <= first_key(0).size();
}

std::string_view KeyChunk::at(uint32_t row, Space& space) const {
  check();
  if (!is_prefixed()) return stored_value(whole_keys_, row);
  const KeyGroup group{group_at(row / key_group_rows)};
  const size_t key = row % key_group_rows;
  return {space.data(), group.decode(key, group.bytes() + group.own_before(key), space.data())};
}

inline std::string_view KeyChunk::first_key(uint32_t group) const {
  if (!is_prefixed()) return stored_value(whole_keys_, group * key_group_rows);
  const KeyGroup keys{group_at(group)};
  return {keys.bytes(), keys.own(0)};
}

// Whether the group's first key is not after `key`, which has the stem and then `hint`.
[[gnu::always_inline]] inline bool KeyChunk::starts_by(uint32_t group, std::string_view key,
                                                       uint64_t hint) const {
  if (is_prefixed() && load<uint64_t>(data_, group) != hint) return load<uint64_t>(data_, group) < hint;
  return compare_bytes(first_key(group), key) <= 0;
}

KeyChunk::Position KeyChunk::find(std::string_view key) const {
  check();
  const std::string_view first = first_key(0);
  if (key < first) return {};
  if (!key.starts_with(first.substr(0, entry_.parameter))) return {entry_.count, false};
  return find_between(0, groups(), key, sort_prefix(key, entry_.parameter));
}

KeyChunk::Position KeyChunk::find_from(uint32_t from, std::string_view key) const {
  check();
  if (from == 0) return find(key);
  const uint64_t hint = sort_prefix(key, entry_.parameter);
  uint32_t low = (from - 1) / key_group_rows;
  uint32_t step = 1;
  for (; low + step < groups() && starts_by(low + step, key, hint); step *= 2) low += step;
  return find_between(low, std::min(low + step, groups()), key, hint);
}

// `key` is not before the first key of `low_group`, and is before that of `high_group`.
[[gnu::flatten]] KeyChunk::Position KeyChunk::find_between(uint32_t low_group, uint32_t high_group,
                                                           std::string_view key, uint64_t hint) const {
  for (uint32_t count = high_group - low_group; count > 1; count -= count / 2) {
    low_group += starts_by(low_group + count / 2, key, hint) ? count / 2 : 0;
  }
  const uint32_t begin = low_group * key_group_rows;
  const uint32_t end = std::min(begin + key_group_rows, entry_.count);
  if (!is_prefixed()) {
    uint32_t row = begin;
    while (row < end && stored_value(whole_keys_, row) < key) ++row;
    return {row, row < end && stored_value(whole_keys_, row) == key};
  }
  // A key that shares more with the first than `key` does is before it, and one that shares less is after it.
  const KeyGroup group{group_at(low_group)};
  const size_t shared = common_prefix_size(first_key(low_group), key);
  if (shared == key.size()) return {begin, true};
  uint32_t index = 1 + group.sharing_more_than(static_cast<uint8_t>(shared));
  const char* own = group.bytes() + group.own_before(index);
  for (; begin + index < end && group.shared(index) == shared; own += group.own(index++)) {
    const int order = compare_bytes({own, group.own(index)}, key.substr(shared));
    if (order >= 0) return {begin + index, order == 0};
  }
  return {std::min(begin + index, end), false};
}

ColumnView KeyChunk::slice(uint32_t begin, uint32_t end, Buffer& bytes, Buffer& offsets) const {
  check();
  if (!is_prefixed()) return slice_values(whole_keys_, begin, end);
  offsets.resize((end - begin + key_group_rows) * sizeof(uint32_t));
  store(offsets.data(), 0, uint32_t{0});
  bytes.clear();
  for (uint32_t row = begin; row < end; row += key_group_rows) {
    const KeyGroup group{group_at(row / key_group_rows)};
    const size_t size = bytes.size();
    bytes.extend(key_group_rows * max_prefixed_key_bytes);
    bytes.resize(group.decode_all(bytes.data(), size, offsets.data() + (row - begin + 1) * sizeof(uint32_t)));
  }
  return {.data = bytes.data(),
          .begins = offsets.data(),
          .ends = offsets.data() + sizeof(uint32_t),
          .values = end - begin};
}

}  // namespace rowmill::storage
