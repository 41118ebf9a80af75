#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/filter/comparison.hpp"

namespace rowmill::storage::filtering {

// Of all a scan's regexes together, in RE2's instructions. It bounds the time and memory that compiling
// takes.
inline constexpr size_t max_regex_instructions = 1'000'000;

// A mistake at the start of `place`, which is a part of the expression.
class Fault : public Error {
 public:
  Fault(std::string_view place, const std::string& message)
      : Error(ErrorCode::invalid, message), place_(place.data()) {}

  const char* place() const { return place_; }

 private:
  const char* place_;
};

// What the filters of one scan share while they are compiled.
struct Compilation {
  bool reversed = false;
  size_t regex_instructions = 0;
};

// The arguments of one filter. Each reader takes the next, and throws a Fault if it is missing or unfit.
class Call {
 public:
  // `arguments` and `closing`, the final parenthesis, point into the expression.
  Call(std::string usage, std::vector<std::string_view> arguments, const char* closing,
       Compilation& compilation);

  bool reversed() const { return compilation_.reversed; }
  bool has_more() const { return taken_ < arguments_.size(); }

  std::string bytes();
  int64_t natural_number();
  bool boolean();
  // Takes an operator and a comparator.
  Comparison comparison();
  // Throws if an argument is left over.
  void finish() const;

 private:
  std::string_view next();
  // Without its quotes, but with its \xHH escapes.
  std::string text();
  [[noreturn]] void refuse_last(std::string_view expected) const;

  std::string usage_;
  std::vector<std::string_view> arguments_;
  size_t taken_ = 0;
  const char* closing_;
  Compilation& compilation_;
};

}  // namespace rowmill::storage::filtering
