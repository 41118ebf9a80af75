#include "storage/filter/call.hpp"

#include <fmt/core.h>
#include <rowmill/text.hpp>
#include <rowmill/types.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace rowmill::storage::filtering {

Call::Call(std::string usage, std::vector<std::string_view> arguments, const char* closing,
           Compilation& compilation)
    : usage_(std::move(usage)),
      arguments_(std::move(arguments)),
      closing_(closing),
      compilation_(compilation) {}

std::string_view Call::next() {
  if (!has_more()) throw Fault({closing_, 1}, "too few arguments; write " + usage_);
  return arguments_[taken_++];
}

void Call::finish() const {
  if (has_more()) throw Fault(arguments_[taken_], "too many arguments; write " + usage_);
}

void Call::refuse_last(std::string_view expected) const {
  throw Fault(arguments_[taken_ - 1], fmt::format("expected {}; write {}", expected, usage_));
}

std::string Call::text() {
  const std::string_view typed = next();
  if (!typed.starts_with('\'')) refuse_last("a string in single quotes");
  std::string plain;
  for (size_t offset = 1; offset + 1 < typed.size(); ++offset) {
    plain += typed[offset];
    if (typed[offset] == '\'') ++offset;
  }
  return plain;
}

std::string Call::bytes() { return unescape(text()); }

int64_t Call::natural_number() {
  const int64_t number = parse_number<int64_t>(next()).value_or(-1);
  if (number < 0) refuse_last("a whole number from 0 to 2^63 - 1, without quotes");
  return number;
}

bool Call::boolean() {
  const std::optional<bool> value = parse_number<bool>(next());
  if (!value) refuse_last("true or false, without quotes");
  return *value;
}

Comparison Call::comparison() {
  constexpr std::array<std::string_view, 6> symbols = {"<", "<=", "=", "!=", ">=", ">"};  // as in Operator
  const auto* symbol = std::ranges::find(symbols, next());
  if (symbol == symbols.end()) refuse_last("one of < <= = != >= >, without quotes");
  const std::string comparator = text();
  try {
    Comparison compiled(static_cast<Operator>(symbol - symbols.begin()), comparator);
    compilation_.regex_instructions += compiled.regex_instructions();
    if (compilation_.regex_instructions > max_regex_instructions) {
      throw Error(ErrorCode::invalid,
                  fmt::format("the regexes compile to more than {} instructions; use fewer or simpler ones",
                              max_regex_instructions));
    }
    return compiled;
  } catch (const Error& error) {
    throw Fault(arguments_[taken_ - 1], error.what());
  }
}

}  // namespace rowmill::storage::filtering
