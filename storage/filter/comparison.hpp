#pragma once

#include <rowmill/column.hpp>
#include <rowmill/types.hpp>

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"
#include "storage/filter/pattern.hpp"

namespace rowmill::storage::filtering {

enum class Operator { less, less_or_equal, equal, not_equal, greater_or_equal, greater };

// An operator and a comparator: the test "stored OPERATOR operand".
class Comparison {
 public:
  // `comparator` is TYPE:OPERAND, with its \xHH escapes. Throws `invalid`.
  Comparison(Operator relation, std::string_view comparator);
  static Comparison of_bytes(Operator relation, std::string operand);
  static Comparison of_prefix(Operator relation, std::string operand);

  bool passes(std::string_view stored) const;
  // Nothing outside it passes.
  KeyRange bounds() const;
  // Appends the rows that pass, or returns false if there is no faster way than to try each.
  bool select_at_once(const ColumnView& column, uint32_t begin, uint32_t end, std::vector<uint32_t>& rows);
  size_t regex_instructions() const { return pattern_ ? pattern_->instructions() : 0; }

 private:
  enum class Kind { bytes, prefix, number, pattern };

  Comparison(Operator relation, Kind kind, std::string operand);
  bool accepts(std::partial_ordering order) const;

  Operator relation_;
  Kind kind_ = Kind::bytes;
  std::string operand_;  // a number is in its stored form
  Type number_type_ = Type::string;
  std::optional<Pattern> pattern_;
};

}  // namespace rowmill::storage::filtering
