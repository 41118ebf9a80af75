#include "plugins/gateways/thrift/filter_string.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <boost/algorithm/string/replace.hpp>

#include <rowmill/error.hpp>

#include "plugins/gateways/thrift/java_regex.hpp"

namespace rowmill::thrift {
namespace {

constexpr size_t max_filter_bytes = size_t{1} << 20;
constexpr std::string_view regex_prefix = "regexstring:";

std::string in_quotes(const std::string& text) {
  return '\'' + boost::replace_all_copy(text, "'", "''") + '\'';
}

// A comparator follows an operator and a comma.
bool ends_with_operator(std::string_view text) {
  const size_t last = text.find_last_not_of(", \t\r\n");
  return last != std::string_view::npos && std::string_view("<=>").find(text[last]) != std::string_view::npos;
}

// Of the string that `text` starts with; npos if it has none.
size_t closing_quote(std::string_view text) {
  size_t quote = text.find('\'', 1);
  while (quote != std::string_view::npos && text.substr(quote).starts_with("''"))
    quote = text.find('\'', quote + 2);
  return quote;
}

}  // namespace

std::string filter_literal(std::string_view bytes) {
  return in_quotes(boost::replace_all_copy(std::string(bytes), "\\x", "\\x5Cx"));
}

std::string regex_comparator(std::string_view regex) {
  return in_quotes(std::string(regex_prefix).append(regex));
}

void check_filter_size(std::string_view filter) {
  if (filter.size() > max_filter_bytes)
    throw Error(ErrorCode::invalid, fmt::format("a filter of {} bytes is too long", filter.size()));
}

std::vector<std::string> filters_from_string(std::string_view expression) {
  check_filter_size(expression);
  if (expression.empty()) return {};
  std::string ours;
  while (true) {
    const std::string_view between = expression.substr(0, expression.find('\''));
    const size_t closing = closing_quote(expression.substr(between.size()));
    if (closing == std::string_view::npos) return {ours.append(expression)};
    const std::string text =
        boost::replace_all_copy(std::string(expression.substr(between.size() + 1, closing - 1)), "''", "'");
    const bool is_regex = ends_with_operator(between) &&
                          ::strncasecmp(text.c_str(), regex_prefix.data(), regex_prefix.size()) == 0;
    ours.append(between).append(is_regex
                                    ? regex_comparator(regex_from_java({text.substr(regex_prefix.size())}))
                                    : filter_literal(text));
    expression.remove_prefix(between.size() + closing + 1);
  }
}

}  // namespace rowmill::thrift
