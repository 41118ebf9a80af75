#include "storage/filter/comparison.hpp"

#include <fmt/core.h>
#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <algorithm>
#include <utility>

namespace rowmill::storage::filtering {
namespace {

Type number_type(std::string_view name) {
  const auto* found =
      std::find(type_names.begin() + static_cast<size_t>(Type::int16), type_names.end(), name);
  if (found != type_names.end()) return parse_type(name);
  throw Error(ErrorCode::invalid,
              "no comparator is named " + quote(name) +
                  "; use binary, binaryprefix, regexstring, substring, short, int, long, float or double");
}

}  // namespace

Comparison::Comparison(Operator relation, Kind kind, std::string operand)
    : relation_(relation), kind_(kind), operand_(std::move(operand)) {}

Comparison Comparison::of_bytes(Operator relation, std::string operand) {
  return {relation, Kind::bytes, std::move(operand)};
}

Comparison Comparison::of_prefix(Operator relation, std::string operand) {
  return {relation, Kind::prefix, std::move(operand)};
}

Comparison::Comparison(Operator relation, std::string_view comparator) : relation_(relation) {
  const size_t colon = comparator.find(':');
  if (colon == std::string_view::npos) {
    throw Error(ErrorCode::invalid, "a comparator is 'TYPE:OPERAND', such as 'binary:abc' or 'int:7'");
  }
  // HBase reads a comparator's name in either case.
  std::string type(comparator.substr(0, colon));
  for (char& letter : type) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  const std::string_view operand = comparator.substr(colon + 1);

  if (type == "binary" || type == "binaryprefix") {
    kind_ = type == "binary" ? Kind::bytes : Kind::prefix;
    operand_ = unescape(operand);
  } else if (type == "regexstring" || type == "substring") {
    if (relation != Operator::equal && relation != Operator::not_equal) {
      throw Error(ErrorCode::invalid, type + " works only with = and !=");
    }
    kind_ = Kind::pattern;
    pattern_ = type == "substring" ? Pattern::ignoring_case(unescape(operand)) : Pattern::regex(operand);
  } else {
    kind_ = Kind::number;
    number_type_ = number_type(type);
    Buffer stored;
    if (!append_parsed(stored, number_type_, unescape(operand))) {
      throw Error(ErrorCode::invalid, fmt::format("{} is not a number of type {}", quote(operand), type));
    }
    operand_ = stored.view();
  }
}

bool Comparison::accepts(std::partial_ordering order) const {
  switch (relation_) {
    case Operator::less:
      return order < 0;
    case Operator::less_or_equal:
      return order <= 0;
    case Operator::equal:
      return order == 0;
    case Operator::not_equal:
      return order != 0;
    case Operator::greater_or_equal:
      return order >= 0;
    default:
      return order > 0;
  }
}

bool Comparison::passes(std::string_view stored) const {
  switch (kind_) {
    case Kind::bytes:
      return accepts(stored <=> operand_);
    case Kind::prefix:
      return accepts(stored.substr(0, operand_.size()) <=> operand_);
    case Kind::number:
      return stored.size() == operand_.size() && visit_number_type(number_type_, [&]<class T>(T) {
               return accepts(from_stored<T>(stored.data()) <=> from_stored<T>(operand_.data()));
             });
    default:
      return pattern_->found_in(stored) == (relation_ == Operator::equal);
  }
}

KeyRange Comparison::bounds() const {
  if (kind_ == Kind::number || relation_ == Operator::not_equal) return {};
  if (kind_ == Kind::pattern) return pattern_->bounds();
  KeyRange equal = kind_ == Kind::bytes ? KeyRange::only(operand_) : KeyRange::prefixed(operand_);
  switch (relation_) {
    case Operator::less:
      return {.stop = equal.start};
    case Operator::less_or_equal:
      return {.stop = equal.stop};
    case Operator::greater_or_equal:
      return {.start = equal.start};
    case Operator::greater:
      return {.start = equal.stop};
    default:
      return equal;
  }
}

bool Comparison::select_at_once(const ColumnView& column, uint32_t begin, uint32_t end,
                                std::vector<uint32_t>& rows) {
  LiteralSearch* search = pattern_ ? pattern_->literal_search() : nullptr;
  if (search == nullptr || !LiteralSearch::can_select(column)) return false;
  search->select(column, begin, end, relation_ == Operator::equal, rows);
  return true;
}

}  // namespace rowmill::storage::filtering
