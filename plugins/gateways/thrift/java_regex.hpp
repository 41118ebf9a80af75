#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rowmill::thrift {

struct JavaRegex {
  // The flags of java.util.regex.Pattern.
  enum Flag : uint32_t {
    unix_lines = 1,
    case_insensitive = 2,
    multiline = 8,
    literal = 16,
    dot_all = 32,
    unicode_case = 64,
  };

  std::string pattern;
  uint32_t flags = dot_all;
  std::string charset = "UTF-8";  // of the subjects
};

// The same in the syntax of our filters. Throws at what that would silently read in another way; what it
// cannot read at all is refused when the filter is compiled.
std::string regex_from_java(const JavaRegex& regex);

// Added to a regex, it makes that match bytes even where they are valid UTF-8, since it is not valid itself.
inline constexpr std::string_view match_bytes = "(?:\\xFF){0}";

}  // namespace rowmill::thrift
