#include "client/command/shell_words.hpp"

#include <algorithm>
#include <set>

#include "client/command/command_line.hpp"

namespace rowmill::command {
namespace {

bool is_one_of(char byte, std::string_view bytes) { return bytes.find(byte) != std::string_view::npos; }

// The options of the command, or the tables if one comes next. `given` are the words after its name.
std::vector<std::string> choices_within(const Command& command, std::span<const std::string> given,
                                        std::string_view typed,
                                        const std::function<std::vector<std::string>()>& tables) {
  std::vector<Parameter> options(global_parameters().begin(), global_parameters().end());
  std::vector<std::string_view> positions;
  for (const std::span<const Parameter> group : command.parameters) {
    for (const Parameter& parameter : group) {
      parameter.name.starts_with('-') ? options.push_back(parameter) : positions.push_back(parameter.name);
    }
  }
  size_t position = 0;
  for (size_t index = 0; index < given.size(); ++index) {
    const auto option = std::ranges::find(options, given[index], &Parameter::name);
    if (option != options.end() && !option->value.empty() && ++index == given.size()) return {};
    if (option == options.end() && !given[index].starts_with('-')) ++position;
  }
  if (!typed.starts_with('-')) {
    return position < positions.size() && positions[position] == "TABLE" ? tables()
                                                                         : std::vector<std::string>();
  }
  std::vector<std::string> names{"--help"};
  for (const Parameter& option : options) {
    if (!names_the_store(option.name)) names.emplace_back(option.name);
  }
  return names;
}

}  // namespace

Words split_words(std::string_view line) {
  Words result;
  for (size_t index = 0; index < line.size(); ++index) {
    const char byte = line[index];
    char& quote = result.open_quote;
    if (quote == 0 && is_one_of(byte, " \t\r\n")) {
      result.in_word = false;
      continue;
    }
    if (byte == '#' && !result.in_word) break;
    if (!std::exchange(result.in_word, true)) result.words.emplace_back();
    const bool escapes = byte == '\\' && quote != '\'' && index + 1 < line.size() &&
                         is_one_of(line[index + 1], quote == 0 ? " \t'\"\\#" : "\"\\");
    if (escapes) {
      result.words.back() += line[++index];
    } else if (quote == 0 ? is_one_of(byte, "'\"") : byte == quote) {
      quote = quote == 0 ? byte : '\0';
    } else {
      result.words.back() += byte;
    }
  }
  return result;
}

Completion complete(std::string_view line, const std::function<std::vector<std::string>()>& tables) {
  auto [words, in_word, open_quote] = split_words(line);
  Completion completion;
  if (open_quote != 0) return completion;
  if (in_word) {
    completion.typed = words.back();
    words.pop_back();
  }
  const bool wants_help = !words.empty() && words[0] == "help";
  if (wants_help) words.erase(words.begin());

  std::set<std::string> choices;
  if (words.empty() && !wants_help) choices = {"exit", "help"};
  for (const Command& command : commands()) {
    const std::vector<std::string> name = split_words(command.name).words;
    const auto [rest_of_name, arguments] = std::ranges::mismatch(name, words);
    if (rest_of_name == name.end() && !wants_help) {
      for (std::string& choice : choices_within(command, {arguments, words.end()}, completion.typed, tables))
        choices.insert(std::move(choice));
    } else if (rest_of_name != name.end() && arguments == words.end() && !command.takes_over) {
      choices.insert(*rest_of_name);
    }
  }
  std::ranges::copy_if(choices, std::back_inserter(completion.choices),
                       [&](const std::string& choice) { return choice.starts_with(completion.typed); });
  return completion;
}

}  // namespace rowmill::command
