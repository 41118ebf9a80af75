#include "plugins/formats/hadoop/encoding.hpp"

#include <rowmill/error.hpp>

#include <utility>

namespace rowmill::formats {

void refuse_damage(std::string_view fault) {
  throw Error(ErrorCode::damaged, "the file is cut off or damaged: " + std::string(fault));
}

// The first byte is the number, or else gives its sign and how many big-endian bytes follow.
int64_t HadoopBytes::vlong() {
  const auto first = static_cast<int8_t>(take(1)[0]);
  if (first >= -112) return first;
  const bool negative = first < -120;
  uint64_t magnitude = 0;
  for (const char byte : take(static_cast<size_t>((negative ? -120 : -112) - first))) {
    magnitude = magnitude << 8 | static_cast<uint8_t>(byte);
  }
  if (magnitude > INT64_MAX) refuse_damage("a number is out of range");
  return static_cast<int64_t>(negative ? ~magnitude : magnitude);
}

int32_t HadoopBytes::long_vint() {
  const int64_t value = vlong();
  if (!std::in_range<int32_t>(value)) refuse_damage("a number is out of range");
  return static_cast<int32_t>(value);
}

uint32_t HadoopBytes::size() {
  const int32_t value = vint();
  if (value < 0) refuse_damage("a size is negative");
  return static_cast<uint32_t>(value);
}

}  // namespace rowmill::formats
