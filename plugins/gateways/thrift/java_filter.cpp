#include "plugins/gateways/thrift/java_filter.hpp"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include <rowmill/text.hpp>
#include <rowmill/types.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "plugins/gateways/thrift/filter_string.hpp"
#include "plugins/gateways/thrift/java_regex.hpp"
#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

constexpr size_t max_depth = 60;
constexpr std::string_view every_row = "PrefixFilter('')";
constexpr std::string_view no_row = "RowFilter(<, 'binary:\\x00')";
constexpr std::string_view always = ">=, 'binary:'";
constexpr std::string_view never = "<, 'binary:'";

// A protobuf message's fields by number. One that is absent is empty or 0.
class Message {
 public:
  explicit Message(std::string_view bytes) {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        std::vector<int64_t>& numbers = numbers_[reader.tag()];
        numbers.push_back(reader.get_int64());
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        std::vector<std::string_view>& strings = strings_[reader.tag()];
        const protozero::data_view view = reader.get_view();
        strings.emplace_back(view.data(), view.size());
      } else {
        reader.skip();
      }
    }
  }

  bool has(uint32_t field) const { return strings_.contains(field); }
  std::string_view bytes(uint32_t field) const { return has(field) ? strings_.at(field).back() : ""; }
  std::string literal(uint32_t field) const { return filter_literal(bytes(field)); }
  Message message(uint32_t field) const { return Message(bytes(field)); }
  int64_t number(uint32_t field) const { return numbers_.contains(field) ? numbers_.at(field).back() : 0; }
  bool flag(uint32_t field) const { return number(field) != 0; }

  // What `translate` makes of each value of a repeated field.
  template <class Translate>
  std::vector<std::string> each(uint32_t field, const Translate& translate) const {
    std::vector<std::string> parts;
    if (has(field)) std::ranges::transform(strings_.at(field), std::back_inserter(parts), translate);
    return parts;
  }

  // Packed or not.
  std::vector<int64_t> numbers(uint32_t field) const {
    std::vector<int64_t> all = numbers_.contains(field) ? numbers_.at(field) : std::vector<int64_t>();
    const std::string_view packed = bytes(field);
    for (const char* next = packed.begin(); next != packed.end();)
      all.push_back(static_cast<int64_t>(protozero::decode_varint(&next, packed.end())));
    return all;
  }

 private:
  std::map<uint32_t, std::vector<int64_t>> numbers_;
  std::map<uint32_t, std::vector<std::string_view>> strings_;
};

// Without its package, which must be HBase's own.
std::string_view class_of(const Message& named) {
  constexpr std::string_view package = "org.apache.hadoop.hbase.filter.";
  const std::string_view name = named.bytes(1);
  if (!name.starts_with(package)) refuse_feature("the Java class " + quote(name));
  return name.substr(package.size());
}

std::string comparator(const Message& named) {
  const std::string_view name = class_of(named);
  const Message fields = named.message(2);
  if (name == "RegexStringComparator") {
    JavaRegex regex{std::string(fields.bytes(1)), static_cast<uint32_t>(fields.number(2))};
    if (!fields.bytes(3).empty()) regex.charset = fields.bytes(3);
    return regex_comparator(regex_from_java(regex));
  }
  if (name == "SubstringComparator") return filter_literal(fmt::format("substring:{}", fields.bytes(1)));
  const auto operand = [&] { return fields.message(1).bytes(1); };
  if (name == "BinaryComparator") return filter_literal(fmt::format("binary:{}", operand()));
  if (name == "BinaryPrefixComparator") return filter_literal(fmt::format("binaryprefix:{}", operand()));
  if (name == "LongComparator" && operand().size() == sizeof(int64_t))
    return fmt::format("'long:{}'", from_stored<int64_t>(operand().data()));
  refuse_feature("the comparator " + quote(name));
}

// "OPERATOR, 'TYPE:OPERAND'"
std::string comparison(int64_t relation, const Message& named) {
  constexpr std::array<std::string_view, 6> symbols = {"<", "<=", "=", "!=", ">=", ">"};
  if (relation == std::ssize(symbols)) return std::string(never);  // NO_OP
  if (relation < 0 || relation > std::ssize(symbols))
    throw Error(ErrorCode::invalid, fmt::format("no comparison has the number {}", relation));
  const std::string_view symbol = symbols.at(static_cast<size_t>(relation));
  // To this one, whatever is stored is less.
  if (class_of(named) == "NullComparator")
    return std::string(symbol[0] == '<' || symbol == "!=" ? always : never);
  return fmt::format("{}, {}", symbol, comparator(named));
}

std::string comparison(const Message& compare) { return comparison(compare.number(1), compare.message(2)); }

// "'FAMILY', 'QUALIFIER', OPERATOR, 'TYPE:OPERAND'"
std::string column_test(const Message& fields) {
  return fmt::format("{}, {}, {}", fields.literal(1), fields.literal(2),
                     comparison(fields.number(3), fields.message(4)));
}

std::string single_column(std::string_view name, const Message& fields) {
  return fmt::format("{}({}, {}, {})", name, column_test(fields), fields.flag(5), fields.flag(6));
}

std::string dependent_column(const Message& fields) {
  const Message compare = fields.message(1);
  return fmt::format("DependentColumnFilter({}, {}, {}{})", fields.literal(2), fields.literal(3),
                     fields.flag(4), compare.has(2) ? ", " + comparison(compare) : "");
}

std::string joined(const std::vector<std::string>& terms, std::string_view word, std::string_view if_none) {
  if (terms.empty()) return std::string(if_none);
  return terms.size() == 1 ? terms.front() : fmt::format("({})", fmt::join(terms, word));
}

// Fields 1 and 3 are the bounds; 2 and 4 say whether each is included.
std::string between(std::string_view filter, const Message& range, bool has_least, bool has_most) {
  std::vector<std::string> terms;
  const auto add = [&](char symbol, uint32_t field) {
    terms.push_back(fmt::format("{}({}{}, {})", filter, symbol, range.flag(field + 1) ? "=" : "",
                                filter_literal(fmt::format("binary:{}", range.bytes(field)))));
  };
  if (has_least) add('>', 1);
  if (has_most) add('<', 3);
  return joined(terms, " AND ", every_row);
}

std::string row_range(std::string_view bytes) {
  const Message range(bytes);
  return between("RowFilter", range, !range.bytes(1).empty(), !range.bytes(3).empty());
}

// Java marks a fixed byte with FF; on some processors, the second form of the mask marks it with 0.
std::string fuzzy_row(const Message& key_and_mask, bool is_second_form) {
  const std::string_view key = key_and_mask.bytes(1);
  const std::string_view mask = key_and_mask.bytes(2);
  if (key.size() != mask.size()) throw Error(ErrorCode::invalid, "a fuzzy key and its mask differ in length");
  std::string regex = "^";
  for (size_t index = 0; index < key.size(); ++index) {
    const bool is_fixed = mask[index] == '\xFF' || (is_second_form && mask[index] == 0);
    regex += is_fixed ? fmt::format("\\x{:02X}", static_cast<uint8_t>(key[index])) : ".";
  }
  regex.erase(regex.find_last_not_of('.') + 1);
  return fmt::format("RowFilter(=, {})", regex_comparator(regex.append(match_bytes)));
}

std::string leaf(std::string_view name, const Message& fields) {
  const auto call = [&](const auto& arguments) { return fmt::format("{}({})", name, arguments); };
  const auto call_with_all = [&](const auto& list) {
    return list.empty() ? std::string(no_row) : call(fmt::to_string(fmt::join(list, ", ")));
  };
  if (name == "RowFilter" || name == "FamilyFilter" || name == "QualifierFilter" || name == "ValueFilter")
    return call(comparison(fields.message(1)));
  if (name == "PrefixFilter" || name == "ColumnPrefixFilter" || name == "InclusiveStopFilter")
    return call(fields.literal(1));
  if (name == "PageFilter" || name == "ColumnCountGetFilter") return call(fields.number(1));
  if (name == "FirstKeyOnlyFilter") return call("");
  if (name == "KeyOnlyFilter") return call(fields.flag(1));
  if (name == "ColumnValueFilter") return call(column_test(fields));
  if (name == "SingleColumnValueFilter") return single_column(name, fields);
  if (name == "SingleColumnValueExcludeFilter") return single_column(name, fields.message(1));
  if (name == "DependentColumnFilter") return dependent_column(fields);
  if (name == "TimestampsFilter") return call_with_all(fields.numbers(1));
  if (name == "MultipleColumnPrefixFilter") return call_with_all(fields.each(1, filter_literal));
  if (name == "ColumnRangeFilter") return between("QualifierFilter", fields, fields.has(1), fields.has(3));
  if (name == "MultiRowRangeFilter") return joined(fields.each(1, row_range), " OR ", no_row);
  if (name == "FilterAllFilter") return std::string(no_row);
  if (name == "ColumnPaginationFilter") {
    if (fields.has(3)) refuse_feature("ColumnPaginationFilter from a qualifier; add a ColumnRangeFilter");
    return call(fmt::format("{}, {}", fields.number(1), fields.number(2)));
  }
  if (name == "FuzzyRowFilter") {
    const auto term = [&](std::string_view pair) { return fuzzy_row(Message(pair), fields.flag(2)); };
    return joined(fields.each(1, term), " OR ", no_row);
  }
  refuse_feature("the filter " + quote(name));
}

std::string translate(std::string_view bytes, size_t depth) {
  if (depth > max_depth)
    throw Error(ErrorCode::invalid, fmt::format("the filter is nested more than {} levels deep", max_depth));
  const Message named(bytes);
  const std::string_view name = class_of(named);
  const Message fields = named.message(2);
  const auto inner = [&](std::string_view filter) { return translate(filter, depth + 1); };
  if (name == "FilterList")
    return joined(fields.each(2, inner), fields.number(1) == 2 ? " OR " : " AND ", every_row);
  if (name == "SkipFilter") return "SKIP " + inner(fields.bytes(1));
  if (name == "WhileMatchFilter") return "WHILE " + inner(fields.bytes(1));
  if (name == "FilterWrapper") return inner(fields.bytes(1));
  return leaf(name, fields);
}

}  // namespace

std::vector<std::string> filters_from_java(std::string_view bytes) {
  check_filter_size(bytes);
  try {
    return {translate(bytes, 0)};
  } catch (const protozero::exception& fault) {
    throw Error(ErrorCode::invalid, fmt::format("filterBytes is not a protobuf message: {}", fault.what()));
  }
}

}  // namespace rowmill::thrift
