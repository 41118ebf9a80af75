#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kernel/base/model.hpp"
#include "storage/filter/literal_search.hpp"

namespace re2 {
class RE2;
}

namespace rowmill::storage::filtering {

// What the regexstring and substring comparators look for.
class Pattern {
 public:
  // RE2's syntax, in which the dot also matches a line break and \xHH is one byte. Throws `invalid`.
  static Pattern regex(std::string_view source);
  static Pattern ignoring_case(std::string_view text);

  bool found_in(std::string_view subject) const;
  // It is found in nothing outside it.
  KeyRange bounds() const;
  // Null unless the pattern amounts to a literal that may stand anywhere.
  LiteralSearch* literal_search() { return search_ ? &*search_ : nullptr; }
  // The size of its RE2 programs; 0 for a literal.
  size_t instructions() const;

 private:
  Pattern() = default;

  // With a regex, these say only how every matching subject starts.
  std::string literal_;
  bool at_start_ = false;
  bool at_end_ = false;

  std::optional<LiteralSearch> search_;
  // Where there are both, the subject chooses.
  std::shared_ptr<const re2::RE2> over_characters_;
  std::shared_ptr<const re2::RE2> over_bytes_;
};

}  // namespace rowmill::storage::filtering
