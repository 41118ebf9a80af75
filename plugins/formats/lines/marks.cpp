// Highway compiles this file once for each instruction set, and picks one when the program runs.
#include "plugins/formats/lines/marks.hpp"

#include <cstring>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/formats/lines/marks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rowmill::formats::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Fills a word for each 64 bytes.
void mark_blocks(const char* text, size_t blocks, std::array<char, 4> bytes, uint64_t* words) {
  const hn::CappedTag<uint8_t, 64> tag;
  const auto first = hn::Set(tag, static_cast<uint8_t>(bytes[0]));
  const auto second = hn::Set(tag, static_cast<uint8_t>(bytes[1]));
  const auto third = hn::Set(tag, static_cast<uint8_t>(bytes[2]));
  const auto fourth = hn::Set(tag, static_cast<uint8_t>(bytes[3]));
  for (size_t block = 0; block < blocks; ++block) {
    uint64_t word = 0;
    for (size_t lane = 0; lane < 64; lane += hn::Lanes(tag)) {
      const auto chunk = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(text) + block * 64 + lane);
      const auto found = hn::Or(hn::Or(hn::Eq(chunk, first), hn::Eq(chunk, second)),
                                hn::Or(hn::Eq(chunk, third), hn::Eq(chunk, fourth)));
      uint64_t bits = 0;
      hn::StoreMaskBits(tag, found, reinterpret_cast<uint8_t*>(&bits));
      word |= bits << lane;
    }
    words[block] = word;
  }
}

}  // namespace rowmill::formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rowmill::formats {

HWY_EXPORT(mark_blocks);

Marks::Cursor Marks::find(std::string_view text, std::array<char, 4> bytes) {
  const size_t blocks = text.size() / 64;
  if (words_.size() <= blocks) words_.resize(blocks + 1);
  const auto mark = HWY_DYNAMIC_DISPATCH(mark_blocks);
  mark(text.data(), blocks, bytes, words_.data());

  char tail[64] = {};
  const uint64_t end_bit = uint64_t{1} << text.copy(tail, sizeof tail, blocks * 64);
  mark(tail, 1, bytes, &words_[blocks]);
  words_[blocks] = (words_[blocks] & (end_bit - 1)) | end_bit;
  return Cursor(words_.data());
}

}  // namespace rowmill::formats
#endif
