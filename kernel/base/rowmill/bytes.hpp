// Keys and values are bytes in a string_view. These are the loads, copies and comparisons of the hot loops.
#pragma once

#include <rowmill/layout.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

static_assert(std::endian::native == std::endian::little, "batches and files are read in place");

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define ROWMILL_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define ROWMILL_SANITIZED 1
#endif
#endif

namespace rowmill {

inline constexpr size_t max_row_bytes = 32'767;
// Row, family, qualifier and value together.
inline constexpr size_t max_cell_bytes = size_t{10} << 20;

inline std::string_view view(rowmill_bytes bytes) { return {bytes.data, bytes.size}; }
inline rowmill_bytes to_abi(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

// Element `index` of an array that need not be aligned.
template <class T>
T load(const char* array, size_t index = 0) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store(char* array, size_t index, const T& value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

// Whether `Width` bytes can be loaded from the start of `bytes`, however few of them are its own. A load that
// stays in the page cannot fault, and spares the branches on length that make short strings slow.
template <size_t Width>
[[gnu::always_inline]] inline bool can_load_wide([[maybe_unused]] std::string_view bytes) {
#ifdef ROWMILL_SANITIZED
  return false;
#else
  return __builtin_expect(!bytes.empty() && reinterpret_cast<uintptr_t>(bytes.data()) % 4096 <= 4096 - Width,
                          1);
#endif
}

// The start of `bytes`, with its extent hidden from the optimiser.
[[gnu::always_inline]] inline const char* wide_source(std::string_view bytes) {
  const char* source = bytes.data();
  asm("" : "+r"(source));
  return source;
}

[[gnu::noinline, gnu::cold]] inline void copy_padded(char* target, size_t width, std::string_view bytes) {
  std::memset(target, 0, width);
  bytes.copy(target, width);
}

// Copies `Width` bytes, of which only the first `size` need be the source's.
template <size_t Width>
[[gnu::always_inline]] inline void copy_wide(char* target, const char* source, size_t size) {
  if (can_load_wide<Width>({source, size})) {
    std::memcpy(target, wide_source({source, size}), Width);
  } else {
    copy_padded(target, Width, {source, size});
  }
}

inline constexpr size_t copy_slack = 64;

// Copies `bytes` to a target that has `copy_slack` spare bytes after them and does not overlap them.
[[gnu::always_inline]] inline void copy_with_slack(char* target, std::string_view bytes) {
  if (bytes.size() <= 32) {
    copy_wide<32>(target, bytes.data(), bytes.size());
  } else if (bytes.size() <= copy_slack) {
    copy_wide<copy_slack>(target, bytes.data(), bytes.size());
  } else {
    std::memcpy(target, wide_source(bytes), bytes.size());
  }
}

// The first 16 bytes of a string, padded with zeros, as they lie in memory.
struct Head {
  uint64_t low;
  uint64_t high;
};

namespace detail {

// For each size up to 16, the mask that keeps so many bytes.
inline constexpr auto head_masks = [] {
  std::array<Head, 17> masks{};
  for (size_t size = 1; size < masks.size(); ++size) {
    masks[size] = masks[size - 1];
    (size <= 8 ? masks[size].low : masks[size].high) |= uint64_t{0xFF} << (8 * ((size - 1) % 8));
  }
  return masks;
}();

[[gnu::noinline, gnu::cold]] inline Head padded_head(std::string_view bytes) {
  Head head{};
  bytes.copy(reinterpret_cast<char*>(&head), sizeof head);
  return head;
}

}  // namespace detail

[[gnu::always_inline]] inline Head head_of(std::string_view bytes) {
  if (!can_load_wide<sizeof(Head)>(bytes)) return detail::padded_head(bytes);
  const char* source = wide_source(bytes);
  const Head& mask = detail::head_masks[std::min(bytes.size(), sizeof(Head))];
  return {load<uint64_t>(source, 0) & mask.low, load<uint64_t>(source, 1) & mask.high};
}

// The eight bytes from `offset` on, padded with zeros, as a number that sorts as they do.
[[gnu::always_inline]] inline uint64_t sort_prefix(std::string_view bytes, size_t offset = 0) {
  if (offset >= bytes.size()) return 0;
  return __builtin_bswap64(head_of({bytes.data() + offset, bytes.size() - offset}).low);
}

[[gnu::always_inline]] inline size_t common_prefix_size(std::string_view left, std::string_view right) {
  const size_t limit = std::min(left.size(), right.size());
  for (size_t offset = 0; offset < limit; offset += sizeof(Head)) {
    const Head ours = head_of({left.data() + offset, limit - offset});
    const Head theirs = head_of({right.data() + offset, limit - offset});
    const uint64_t low = ours.low ^ theirs.low;
    const uint64_t high = ours.high ^ theirs.high;
    if ((low | high) == 0) continue;
    return offset + (low != 0 ? 0 : 8) + static_cast<size_t>(std::countr_zero(low != 0 ? low : high)) / 8;
  }
  return limit;
}

// As ==, without a call where the first 16 bytes decide.
[[gnu::always_inline]] inline bool same_bytes(std::string_view left, std::string_view right) {
  if (left.data() == right.data() || left.empty() || right.empty()) return left.size() == right.size();
  const Head ours = head_of(left);
  const Head theirs = head_of(right);
  if (((ours.low ^ theirs.low) | (ours.high ^ theirs.high) | (left.size() ^ right.size())) != 0) return false;
  return left.size() <= sizeof(Head) || left == right;
}

// As <, without a call where the first 16 bytes decide.
[[gnu::always_inline]] inline bool bytes_before(std::string_view left, std::string_view right) {
  const Head ours = head_of(left);
  const Head theirs = head_of(right);
  const auto left_number = __uint128_t{__builtin_bswap64(ours.low)} << 64 | __builtin_bswap64(ours.high);
  const auto right_number = __uint128_t{__builtin_bswap64(theirs.low)} << 64 | __builtin_bswap64(theirs.high);
  return left_number != right_number ? left_number < right_number : left < right;
}

}  // namespace rowmill
