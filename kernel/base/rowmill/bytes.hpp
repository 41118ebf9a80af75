// Keys and values are bytes in a string_view. These are the loads, copies and comparisons of the hot loops.
#pragma once

#include <rowmill/abi.h>

#include <algorithm>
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

// Copies `Width` bytes, of which only the first `size` need be the source's. One wide load that stays in the
// source's page cannot fault, and spares the branches on length that make short copies slow.
template <size_t Width>
[[gnu::always_inline]] inline void copy_wide(char* target, const char* source, size_t size) {
#ifndef ROWMILL_SANITIZED
  if (size != 0 && reinterpret_cast<uintptr_t>(source) % 4096 <= 4096 - Width) [[likely]] {
    asm("" : "+r"(source));  // hides the source's extent from the optimiser
    std::memcpy(target, source, Width);
    return;
  }
#endif
  std::memset(target, 0, Width);
  if (size != 0) std::memcpy(target, source, std::min(size, Width));
}

inline constexpr size_t copy_slack = 32;

// Copies `bytes` to a target that has `copy_slack` spare bytes after them and does not overlap them.
[[gnu::always_inline]] inline void copy_with_slack(char* target, std::string_view bytes) {
  if (bytes.size() <= copy_slack) {
    copy_wide<copy_slack>(target, bytes.data(), bytes.size());
  } else {
    std::memcpy(target, bytes.data(), bytes.size());
  }
}

// The eight bytes from `offset` on, padded with zeros, as a number that sorts as they do.
[[gnu::always_inline]] inline uint64_t sort_prefix(std::string_view bytes, size_t offset = 0) {
  if (offset >= bytes.size()) return 0;
  const size_t size = std::min<size_t>(bytes.size() - offset, 8);
  char word[8];
  copy_wide<8>(word, bytes.data() + offset, size);
  return __builtin_bswap64(load<uint64_t>(word)) & (~uint64_t{0} << (64 - 8 * size));
}

inline size_t common_prefix_size(std::string_view left, std::string_view right) {
  const size_t limit = std::min(left.size(), right.size());
  for (size_t offset = 0; offset < limit; offset += 8) {
    if (const uint64_t differs = sort_prefix(left, offset) ^ sort_prefix(right, offset)) {
      return std::min(limit, offset + static_cast<size_t>(std::countl_zero(differs)) / 8);
    }
  }
  return limit;
}

// As ==, without a call for short strings.
[[gnu::always_inline]] inline bool same_bytes(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  if (left.size() > 16) return left == right;
  return sort_prefix(left) == sort_prefix(right) && sort_prefix(left, 8) == sort_prefix(right, 8);
}

// As <, without a call where the first 16 bytes decide.
[[gnu::always_inline]] inline bool bytes_before(std::string_view left, std::string_view right) {
  const auto head = [](std::string_view bytes) {
    return __uint128_t{sort_prefix(bytes)} << 64 | sort_prefix(bytes, 8);
  };
  const __uint128_t left_head = head(left);
  const __uint128_t right_head = head(right);
  return left_head != right_head ? left_head < right_head : left < right;
}

}  // namespace rowmill
