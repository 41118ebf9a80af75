// Text that a spreadsheet, on opening a CSV file, turns into a number, a date, a time or a truth.
#pragma once

#include <cstdint>
#include <string_view>

namespace rowmill::command {

// Three ASCII letters in lower case, as one number.
constexpr uint32_t trigram(std::string_view word) {
  return static_cast<uint32_t>((word[0] & 0xFF) << 16 | (word[1] & 0xFF) << 8 | (word[2] & 0xFF)) | 0x202020;
}

bool is_spelled_as_value(std::string_view text);

// It knows English, and errs towards yes. Most words are ruled out by their first three letters.
[[gnu::always_inline]] inline bool could_be_converted(std::string_view text) {
  if (text.empty()) return false;
  if (static_cast<int8_t>(text[0]) < 'A') return is_spelled_as_value(text);
  if (text.size() < 4) return false;
  const uint32_t start = trigram(text);
  constexpr std::string_view starts = "janfebmaraprmayjunjulaugsepoctnovdectrufal";
  bool is_known = false;
#pragma GCC unroll 14
  for (size_t at = 0; at < starts.size(); at += 3) is_known |= start == trigram(starts.substr(at));
  return is_known && is_spelled_as_value(text);
}

}  // namespace rowmill::command
