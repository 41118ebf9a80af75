#pragma once

#include <rowmill/bytes.hpp>

#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace rowmill {
namespace detail {

// A bit for each of the first 64 bytes of `text`, set where it is not ASCII white space.
[[gnu::always_inline]] inline uint64_t word_bits(std::string_view text) {
  const size_t size = std::min<size_t>(text.size(), 64);
  char bytes[64];
  copy_wide<64>(bytes, text.data(), size);
  uint64_t spaces = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (size_t part = 0; part < 4; ++part) {
    const auto chunk = load<__m128i>(bytes, part);
    const __m128i past_tab = _mm_sub_epi8(chunk, _mm_set1_epi8('\t'));
    const __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(past_tab, _mm_set1_epi8('\r' - '\t')), past_tab);
    const __m128i space = _mm_or_si128(control, _mm_cmpeq_epi8(chunk, _mm_set1_epi8(' ')));
    spaces |= static_cast<uint64_t>(_mm_movemask_epi8(space)) << (16 * part);
  }
#else
  for (size_t index = 0; index < 64; ++index) {
    spaces |= uint64_t{bytes[index] == ' ' || (bytes[index] >= '\t' && bytes[index] <= '\r')} << index;
  }
#endif
  return size == 64 ? ~spaces : ~spaces & ((uint64_t{1} << size) - 1);
}

}  // namespace detail

// Calls `visit` with each run of bytes between ASCII white space.
template <class Visitor>
[[gnu::always_inline]] inline void for_each_word(std::string_view text, Visitor&& visit) {
  size_t word_begin = 0;
  uint64_t in_word = 0;  // at the end of the last 64 bytes
  for (size_t base = 0; base <= text.size(); base += 64) {
    const uint64_t word = detail::word_bits(text.substr(base));
    const uint64_t before = (word << 1) | in_word;
    uint64_t begins = word & ~before;
    for (uint64_t ends = ~word & before; ends != 0; ends &= ends - 1) {
      if (std::exchange(in_word, 0) == 0) {
        word_begin = base + static_cast<size_t>(std::countr_zero(begins));
        begins &= begins - 1;
      }
      visit(std::string_view(text.data() + word_begin,
                             base + static_cast<size_t>(std::countr_zero(ends)) - word_begin));
    }
    if (begins != 0) word_begin = base + static_cast<size_t>(std::countr_zero(begins));
    in_word = word >> 63;
  }
}

}  // namespace rowmill
