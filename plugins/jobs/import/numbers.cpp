#include "numbers.hpp"

#include <algorithm>

namespace rowmill::importing {
namespace {

constexpr size_t none = std::string_view::npos;
constexpr std::string_view typeset_minus = "\u2212";

bool is_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= '0' && byte <= '9'; });
}

std::string_view without_sign(std::string_view text) {
  if (text.starts_with(typeset_minus)) return text.substr(typeset_minus.size());
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

// Whether `text` is two or more groups of digits with `mark` between them, all of three but the first.
bool is_grouped(std::string_view text, std::string_view mark) {
  const size_t first = text.find(mark);
  if (first == 0 || first > 3 || text[0] == '0' || !is_digits(text.substr(0, first))) return false;
  for (text.remove_prefix(first); !text.empty(); text.remove_prefix(mark.size() + 3)) {
    if (!text.starts_with(mark) || text.size() < mark.size() + 3 || !is_digits(text.substr(mark.size(), 3))) {
      return false;
    }
  }
  return true;
}

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

}  // namespace

bool is_ambiguous(std::string_view text, char mark) {
  text = without_sign(text);
  return text.size() <= 7 && is_grouped(text, {&mark, 1});
}

std::optional<PlainNumber> to_plain_number(std::string_view text, char decimal_mark) {
  const std::string_view number = without_sign(text);
  // The last mark is the decimal one, unless it occurs twice.
  if (const size_t last = number.find_last_of(".,"); decimal_mark == 0 && last != none) {
    if (is_ambiguous(number, number[last])) return std::nullopt;
    decimal_mark = number.find(number[last]) == last ? number[last] : other_mark(number[last]);
  }
  const size_t mark = decimal_mark == 0 ? none : number.find(decimal_mark);
  const std::string_view whole = number.substr(0, std::min(mark, number.find_first_of("eE")));
  const std::string_view rest = number.substr(whole.size() + (whole.size() == mark ? 1 : 0));

  const char thousands = other_mark(decimal_mark);
  const std::string_view group_marks[] = {{&thousands, 1}, " ", "'", "\u00A0", "\u202F"};
  const auto groups = [&](std::string_view group_mark) { return is_grouped(whole, group_mark); };
  if (!is_digits(whole) && std::ranges::none_of(group_marks, groups)) return std::nullopt;

  PlainNumber plain{text.starts_with('-') || text.starts_with(typeset_minus) ? "-" : "", decimal_mark};
  for (const char byte : whole) {
    if (is_digits({&byte, 1})) plain.text += byte;
  }
  if (whole.empty() && !rest.empty() && is_digits(rest)) plain.text += '0';
  if (rest.find_first_not_of('0') != none) plain.text.append(whole.size() == mark ? "." : "").append(rest);
  return plain;
}

}  // namespace rowmill::importing
