#include "client/command/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

#include "kernel/base/installation.hpp"

namespace rowmill::command {
namespace {

// They may stand before or after the command's name. The last one of a kind counts.
constexpr Parameter global_options[] = {
    {"--data", "DIR", "The store's folder (ROWMILL_DATA; default ./rowmill-data)", Occurs::repeated},
    {"--connect", "tcp://HOST:PORT", "A cluster's node (ROWMILL_CONNECT); refused by this release",
     Occurs::repeated},
    {"--keys", "FILE", "The keys for --connect (ROWMILL_KEYS)", Occurs::repeated},
    {"--format", "table|tsv|jsonl", "Default: table on a terminal, tsv elsewhere", Occurs::repeated},
    {"--raw", "", "Ignore column types, and escape every byte that is not printable ASCII"},
    {"--timestamps", "", "Print each cell's timestamp"},
};

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> joined;
    for (const auto group : {table_commands, row_commands, job_commands, node_commands}) {
      std::ranges::move(group(), std::back_inserter(joined));
    }
    return joined;
  }();
  return all;
}

const Command& find_command(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found == commands().end()) throw UsageError("unknown command " + quote(name));
  return *found;
}

std::string overview() {
  std::string text =
      "rowmill: a wide-column store with MapReduce built in\n\n"
      "Usage: rowmill [OPTIONS] COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const Command& command : commands()) text += fmt::format("  {:10}{}\n", command.name, command.summary);
  text += "\nOptions, before or after the command:\n";
  for (const Parameter& option : global_options) {
    text += fmt::format("  {:27}{}\n", fmt::format("{} {}", option.name, option.value), option.help);
  }
  return text + fmt::format("  {:27}{}\n", "--version", "Print the version") +
         "\nExample:\n  rowmill create people info\n  rowmill put people ann info:city=Oslo\n"
         "  rowmill scan people\n\n'rowmill COMMAND --help' describes one command.\n";
}

// The first word that is neither a global option nor the value of one.
size_t find_command_word(const std::vector<std::string>& words) {
  size_t index = 0;
  for (; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const auto* option = std::ranges::find(global_options, word.substr(0, word.find('=')), &Parameter::name);
    if (option == std::end(global_options)) break;
    if (!option->value.empty() && word == option->name) ++index;
  }
  return std::min(index, words.size());
}

CLI::Option* declare(CLI::App& parser, const Parameter& parameter) {
  std::string name(parameter.name);
  std::string help(parameter.help);
  const bool is_option = name.starts_with('-');
  if (is_option && parameter.value.empty()) {
    return parser.add_flag(name, std::as_const(help))->disable_flag_override();
  }
  CLI::Option* option = parser.add_option(name, CLI::callback_t(), help);
  option->type_name(std::string(parameter.value));
  option->required(parameter.occurs == Occurs::once || parameter.occurs == Occurs::one_or_more);
  if (parameter.occurs == Occurs::one_or_more || (parameter.occurs == Occurs::repeated && !is_option)) {
    option->expected(1, -1)->allow_extra_args();
  }
  if (parameter.occurs >= Occurs::repeated) option->take_all();
  return option;
}

// CLI11 reads "[a,b]" as a list, and takes the next word for the value of "--start=". To us both are data,
// so such words pass through it with a NUL at the end, which no real word has.
void shield(std::string& word) {
  if (word.ends_with(']') || word.ends_with('=')) word += '\0';
}

void unshield(std::string& word) {
  if (word.ends_with('\0')) word.pop_back();
}

// Only this command's options are built, which keeps start-up short.
CommandLine parse_arguments(const Command& command, std::vector<std::string> words) {
  const std::string title = fmt::format("rowmill {}", command.name);
  CLI::App parser(std::string(command.summary), title);
  parser.footer(
      fmt::format("Example:\n  {}{}{}", title, command.example.empty() ? "" : " ", command.example));
  parser.get_formatter()->column_width(32);
  std::vector<std::pair<std::string_view, const CLI::Option*>> options;
  for (const std::span<const Parameter> group : command.parameters) {
    for (const Parameter& parameter : group) options.emplace_back(parameter.name, declare(parser, parameter));
  }
  for (const Parameter& parameter : global_options) {
    options.emplace_back(parameter.name, declare(parser, parameter)->group("Options of every command"));
  }

  std::ranges::for_each(words, shield);
  std::ranges::reverse(words);
  try {
    parser.parse(words);
  } catch (const CLI::CallForHelp&) {
    return {.answer = parser.help()};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  CommandLine line{.command = &command};
  for (const auto& [name, option] : options) {
    std::vector<std::string> values = option->results();
    std::ranges::for_each(values, unshield);
    if (!values.empty()) line.arguments.set(name, std::move(values));
  }
  return line;
}

// Where to read up on a line that was refused.
std::string help_for(const std::vector<std::string>& words) {
  const size_t index = find_command_word(words);
  const bool known =
      index < words.size() && std::ranges::count(commands(), words[index], &Command::name) != 0;
  return known ? fmt::format("rowmill {} --help", words[index]) : "rowmill --help";
}

}  // namespace

CommandLine parse_command_line(std::vector<std::string> words) {
  const size_t index = find_command_word(words);
  if (index == words.size()) throw UsageError("no command given");
  const std::string name = words[index];
  words.erase(words.begin() + static_cast<std::ptrdiff_t>(index));
  if (name == "--version") return {.answer = fmt::format("rowmill {}\n", version())};
  if (name == "--help" || name == "-h" || name == "help") {
    if (index == words.size()) return {.answer = overview()};
    return parse_arguments(find_command(words[index]), {"--help"});
  }
  if (name.starts_with('-')) throw UsageError(fmt::format("{} cannot stand before the command", quote(name)));
  return parse_arguments(find_command(name), std::move(words));
}

ExitStatus execute(std::vector<std::string> words, std::optional<Store>& store) {
  const std::string help = help_for(words);
  try {
    const CommandLine line = parse_command_line(std::move(words));
    Output output(parse_style(line.arguments));
    ExitStatus status = ExitStatus::done;
    if (line.command == nullptr) {
      output.buffer().append(line.answer);
    } else {
      if (!store) store.emplace(line.arguments);
      Invocation invocation{line.arguments, *store, output};
      line.command->run(invocation);
      status = invocation.status;
    }
    output.flush();
    return status;
  } catch (const UsageError& error) {
    tell(fmt::format("rowmill: {}; see '{}'", error.what(), help));
    return ExitStatus::malformed;
  } catch (const ReaderGone&) {
    return ExitStatus::failed;
  } catch (const std::exception& error) {
    tell(fmt::format("rowmill: {}", error.what()));
    return ExitStatus::failed;
  }
}

}  // namespace rowmill::command
