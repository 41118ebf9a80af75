#include "client/command/csv_conversions.hpp"

#include <algorithm>

namespace rowmill::command {
namespace {

bool is_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

// Whether `word`, in any case, is the start of `whole` or all of it.
bool starts(std::string_view word, std::string_view whole) {
  return std::ranges::equal(word, whole.substr(0, word.size()), {}, [](char byte) { return byte | 0x20; });
}

bool equals(std::string_view word, std::string_view whole) {
  return word.size() == whole.size() && starts(word, whole);
}

// As in 1E5, 2024-01-02T03:04Z, 3 PM and SEPT2.
bool goes_with_digits(std::string_view word) {
  constexpr std::string_view marks[] = {"e", "t", "z", "am", "pm"};
  constexpr std::string_view months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
  return word.size() < 3 ? std::ranges::any_of(
                               marks, [&](auto mark) { return equals(word, mark); })
                         : std::ranges::any_of(months, [&](auto month) { return starts(word, month); });
}

// The size of the sign that `text` starts with, if numbers or dates have such a one.
size_t sign_size(std::string_view text) {
  constexpr std::string_view currencies[] = {"\u20AC", "\u00A3", "\u00A5"};
  if (std::string_view("-.:/ ,+%$()").find(text[0]) != std::string_view::npos) return 1;
  const auto* found = std::ranges::find_if(currencies, [&](auto sign) { return text.starts_with(sign); });
  return found == std::end(currencies) ? 0 : found->size();
}

}  // namespace

bool is_spelled_as_value(std::string_view text) {
  if (equals(text, "true") || equals(text, "false")) return true;
  bool has_digit = false;
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    if (text[0] >= '0' && text[0] <= '9') {
      has_digit = true;
      size = 1;
    } else if (is_letter(text[0])) {
      size = static_cast<size_t>(std::ranges::find_if_not(text, is_letter) - text.begin());
      if (!goes_with_digits(text.substr(0, size))) return false;
    } else {
      size = sign_size(text);
      if (size == 0) return false;
    }
  }
  return has_digit;
}

}  // namespace rowmill::command
