// Numbers as people write them: with a decimal comma, or with marks between groups of three digits.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rowmill::importing {

// Whether `text` is like 1,234 or 1.234 with that `mark`, which may then stand for decimals or for thousands.
bool is_ambiguous(std::string_view text, char mark);

struct PlainNumber {
  std::string text;       // with no grouping, and a decimal point unless the number is whole
  char decimal_mark = 0;  // the one that the spelling implies, if any
};

// Nothing if `text` is no such number, or is ambiguous. `decimal_mark` is '.', ',' or 0 for not known.
std::optional<PlainNumber> to_plain_number(std::string_view text, char decimal_mark);

}  // namespace rowmill::importing
