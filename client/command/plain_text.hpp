#pragma once

#include <rowmill/bytes.hpp>

#include <bit>
#include <cstdint>
#include <string_view>

namespace rowmill::command {

enum class Plainness {
  ascii,       // printable ASCII without the special bytes
  high_bytes,  // that, and bytes from 80 on
  special,     // it has a control byte or a special one
};

// Tells, 16 bytes at a time, whether text can be written as it is. Most can.
template <char... Specials>
[[gnu::always_inline]] inline Plainness plainness(std::string_view text) {
  using Lanes = int8_t __attribute__((vector_size(sizeof(Head))));
  constexpr Lanes places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const auto any = [](Lanes lanes) {
    return (std::bit_cast<Head>(lanes).low | std::bit_cast<Head>(lanes).high) != 0;
  };
  Lanes high{};
  Lanes special{};
  while (!text.empty()) {
    const auto count = static_cast<int8_t>(std::min(text.size(), sizeof(Head)));
    const auto bytes = std::bit_cast<Lanes>(head_of(text));
    high |= bytes < 0;
    special |=
        ((bytes >= 0) & (bytes < 0x20) & (places < count)) | (bytes == 0x7F) | ((bytes == Specials) | ...);
    text.remove_prefix(static_cast<size_t>(count));
  }
  if (!any(high | special)) [[likely]]
    return Plainness::ascii;
  return any(special) ? Plainness::special : Plainness::high_bytes;
}

}  // namespace rowmill::command
