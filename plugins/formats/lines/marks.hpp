#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

namespace rowmill::formats {

// Where certain bytes lie in a text, found with vector instructions.
class Marks {
 public:
  // Goes through the marks in order. The last is at the text's size; do not go past it.
  class Cursor {
   public:
    explicit Cursor(const uint64_t* words) : words_(words), bits_(words[0]) {}

    [[gnu::always_inline]] size_t next() {
      while (bits_ == 0) bits_ = words_[++word_];
      const size_t offset = word_ * 64 + static_cast<size_t>(std::countr_zero(bits_));
      bits_ &= bits_ - 1;
      return offset;
    }

   private:
    const uint64_t* words_;
    uint64_t bits_;
    size_t word_ = 0;
  };

  // Repeat a byte to look for fewer than four. The cursor is valid until the next call.
  Cursor find(std::string_view text, std::array<char, 4> bytes);

 private:
  std::vector<uint64_t> words_;
};

}  // namespace rowmill::formats
