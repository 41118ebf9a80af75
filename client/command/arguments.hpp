// The words of one command line by name, and the small grammars inside them.
#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"

namespace rowmill::command {

// The command line is malformed: exit status 2.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message) : Error(ErrorCode::invalid, message) {}
};

// A name is a Parameter's: "TABLE" or "--start".
class Arguments {
 public:
  void set(std::string_view name, std::vector<std::string> words);

  bool has(std::string_view name) const { return words_.contains(name); }
  // As typed.
  const std::vector<std::string>& all(std::string_view name) const;
  // The last one as typed, or empty.
  std::string text(std::string_view name) const;
  // The last one with its escapes decoded, or empty.
  std::string bytes(std::string_view name) const;
  // Every word cut at its commas, as typed.
  std::vector<std::string> list(std::string_view name) const;

  template <class T>
  std::optional<T> number(std::string_view name, T least, T most = std::numeric_limits<T>::max()) const;
  std::optional<int64_t> timestamp(std::string_view name) const;

  // Throws a UsageError if both were given.
  void exclude(std::string_view first, std::string_view second) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> words_;
};

// Throws a UsageError that names `what` unless `text` is a whole number from `least` to `most`.
uint64_t parse_count(std::string_view what, std::string_view text, uint64_t least, uint64_t most);

template <class T>
std::optional<T> Arguments::number(std::string_view name, T least, T most) const {
  if (!has(name)) return std::nullopt;
  return static_cast<T>(
      parse_count(name, text(name), static_cast<uint64_t>(least), static_cast<uint64_t>(most)));
}

// Words are cut before their escapes are decoded, so an escaped comma, colon or '=' is data.

// F or F:Q.
std::vector<ColumnSelector> parse_columns(const std::vector<std::string>& words);
// F:Q=VALUE, as a put of the value's text.
Mutation parse_assignment(std::string_view word);

struct TypedColumn {
  std::string family;
  std::string qualifier;
  Type type = Type::string;
};

// F:Q=TYPE.
TypedColumn parse_typed_column(std::string_view word);

// SCAN-OPTIONS and --reverse. Filters go as typed: their language has the same escapes.
ScanSpec parse_scan(const Arguments& arguments);

}  // namespace rowmill::command
