#include "storage/filter/parser.hpp"

#include <fmt/core.h>
#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <algorithm>
#include <utility>

#include "storage/filter/call.hpp"
#include "storage/filter/terms.hpp"

namespace rowmill::storage::filtering {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr std::string_view word_ends = " \t\r\n(),'";

class Parser {
 public:
  Parser(std::string_view expression, Compilation& compilation)
      : rest_(expression), compilation_(compilation) {}

  RulePointer whole() {
    RulePointer rule = disjunction(0);
    if (!rest_.empty()) throw Fault(rest_, "expected AND, OR or the end of the filter");
    return rule;
  }

 private:
  RulePointer disjunction(size_t depth) {
    std::vector<RulePointer> rules;
    do {
      rules.push_back(conjunction(depth));
    } while (take_word("OR"));
    return any_of(std::move(rules));
  }

  RulePointer conjunction(size_t depth) {
    std::vector<RulePointer> rules;
    do {
      rules.push_back(operand(depth));
    } while (take_word("AND"));
    return all_of(std::move(rules));
  }

  RulePointer operand(size_t depth) {
    if (depth > max_nesting) throw Fault(rest_, fmt::format("nested more than {} levels deep", max_nesting));
    if (take_word("SKIP")) return skip_unless(operand(depth + 1));
    if (take_word("WHILE")) return only_while(operand(depth + 1));
    if (!take('(')) return term();
    RulePointer rule = disjunction(depth + 1);
    if (!take(')')) throw Fault(rest_, "expected AND, OR or )");
    return rule;
  }

  RulePointer term() {
    const std::string_view name = next_word();
    if (name.empty()) throw Fault(rest_, "expected a filter, such as PrefixFilter('a')");
    const Term& known = find_term(name);
    rest_.remove_prefix(name.size());
    if (!take('(')) throw Fault(rest_, fmt::format("expected (; write {}({})", name, known.parameters));
    std::vector<std::string_view> arguments;
    if (!take(')')) {
      do {
        arguments.push_back(argument());
      } while (take(','));
      if (!take(')')) throw Fault(rest_, "expected a comma or ); inside a string, write a quote as ''");
    }
    Call call(fmt::format("{}({})", name, known.parameters), std::move(arguments), rest_.data() - 1,
              compilation_);
    RulePointer rule = known.make(call);
    call.finish();
    return rule;
  }

  // As it was typed.
  std::string_view argument() {
    size_t size = next_word().size();
    while (rest_.substr(size).starts_with('\'') && rest_.starts_with('\'')) {
      const size_t closing = rest_.find('\'', size + 1);
      if (closing == std::string_view::npos) throw Fault(rest_, "this string has no closing quote");
      size = closing + 1;
    }
    if (size == 0) throw Fault(rest_, "expected an argument");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(spaces), rest_.size())); }

  std::string_view next_word() {
    skip_spaces();
    return rest_.substr(0, rest_.find_first_of(word_ends));
  }

  bool take_word(std::string_view word) {
    if (next_word() != word) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool take(char symbol) {
    skip_spaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view rest_;
  Compilation& compilation_;
};

// Counts characters from 1, and shows the text from there on as it was typed.
std::string describe_place(std::string_view expression, const char* place) {
  size_t position = 1;
  const auto step = [](std::string_view text) { return std::max<size_t>(utf8_character_size(text), 1); };
  for (; expression.data() < place; ++position) expression.remove_prefix(step(expression));
  if (expression.empty()) return fmt::format("position {} (the end)", position);
  std::string shown;
  for (; !expression.empty() && shown.size() < 30; expression.remove_prefix(step(expression))) {
    shown += expression.starts_with('\\') ? "\\" : escape(expression.substr(0, step(expression)));
  }
  return fmt::format("position {} (\"{}{}\")", position, shown, expression.empty() ? "" : "...");
}

}  // namespace

RulePointer parse(std::span<const std::string> expressions, bool reversed) {
  size_t bytes = 0;
  for (const std::string& expression : expressions) bytes += expression.size();
  if (bytes > max_filter_bytes) {
    throw Error(ErrorCode::invalid,
                fmt::format("the filter is {} bytes long; the limit is {}", bytes, max_filter_bytes));
  }
  Compilation compilation{.reversed = reversed};
  std::vector<RulePointer> rules;
  for (const std::string& expression : expressions) {
    try {
      rules.push_back(Parser(expression, compilation).whole());
    } catch (const Fault& fault) {
      throw fault.within("bad filter at " + describe_place(expression, fault.place()));
    }
  }
  return all_of(std::move(rules));
}

}  // namespace rowmill::storage::filtering
