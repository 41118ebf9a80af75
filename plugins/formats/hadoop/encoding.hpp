// Hadoop's encodings of numbers and text, which SequenceFiles and RCFiles share.
#pragma once

#include <cstdint>
#include <string_view>

#include "plugins/formats/bytes/source.hpp"

namespace rowmill::formats {

[[noreturn]] void refuse_damage(std::string_view fault);

// Reads from bytes in memory, and throws where they run out.
class HadoopBytes {
 public:
  explicit HadoopBytes(std::string_view bytes = "") : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(size_t count) {
    if (count > rest_.size()) refuse_damage("a part ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // Four bytes, big-endian.
  uint32_t fixed() { return load_big_endian(take(4).data()); }
  // A variable-length integer.
  int64_t vlong();
  // One of 32 bits.
  [[gnu::always_inline]] int32_t vint() {
    if (rest_.empty() || static_cast<int8_t>(rest_[0]) < -112) [[unlikely]]
      return long_vint();
    const auto value = static_cast<int8_t>(rest_[0]);
    rest_.remove_prefix(1);
    return value;
  }
  // One that is not negative.
  uint32_t size();
  // Bytes after their size.
  std::string_view text() { return take(size()); }

 private:
  int32_t long_vint();

  std::string_view rest_;
};

}  // namespace rowmill::formats
