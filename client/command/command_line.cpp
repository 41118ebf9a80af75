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
    {"--connect", "tcp://HOST:PORT", "A node, or several with commas between (ROWMILL_CONNECT)",
     Occurs::repeated},
    {"--keys", "FILE", "The key file for --connect or --listen (ROWMILL_KEYS)", Occurs::repeated},
    {"--format", "table|tsv|jsonl", "Default: table on a terminal, tsv elsewhere", Occurs::repeated},
    {"--raw", "", "Ignore column types, and escape every byte that is not printable ASCII"},
    {"--timestamps", "", "Print each cell's timestamp"},
};

const Command& find_command(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found == commands().end()) throw UsageError("unknown command " + quote(name));
  return *found;
}

// A line for each command whose name starts with `prefix`.
std::string listing(std::string_view prefix) {
  std::string text;
  for (const Command& command : commands()) {
    if (command.name.starts_with(prefix)) text += fmt::format("  {:18}{}\n", command.name, command.summary);
  }
  return text;
}

bool is_group(const std::string& word) {
  return std::ranges::any_of(commands(),
                             [&](const Command& command) { return command.name.starts_with(word + ' '); });
}

std::string overview() {
  std::string text =
      "rowmill: a wide-column store with MapReduce built in\n\n"
      "Usage: rowmill [OPTIONS] COMMAND [ARGUMENTS]\n\nCommands:\n";
  text += listing("");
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

// Empty if there is none.
std::string take_command_word(std::vector<std::string>& words) {
  const size_t index = find_command_word(words);
  if (index == words.size()) return {};
  std::string word = std::move(words[index]);
  words.erase(words.begin() + static_cast<std::ptrdiff_t>(index));
  return word;
}

bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h" || word == "help"; }

// Where to read up on a line that was refused.
std::string help_for(std::vector<std::string> words) {
  const auto is_known = [](const std::string& name) {
    return std::ranges::count(commands(), name, &Command::name) != 0;
  };
  const std::string first = take_command_word(words);
  const std::string both = first + ' ' + take_command_word(words);
  if (!is_known(first) && !is_group(first)) return "rowmill --help";
  return fmt::format("rowmill {} --help", is_known(both) ? both : first);
}

void check_fits_a_shell(const CommandLine& line) {
  if (line.command->takes_over) throw UsageError(quote(line.command->name) + " does not run in the shell");
  for (const Parameter& option : global_options) {
    if (names_the_store(option.name) && line.arguments.has(option.name))
      throw UsageError(fmt::format("a shell has one store; give {} to 'rowmill shell'", option.name));
  }
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> joined;
    for (const auto group : {table_commands, row_commands, snapshot_commands, exchange_commands, job_commands,
                             plugin_commands, node_commands, status_commands, key_commands}) {
      std::ranges::move(group(), std::back_inserter(joined));
    }
    return joined;
  }();
  return all;
}

std::span<const Parameter> global_parameters() { return global_options; }

bool names_the_store(std::string_view option) {
  return option == "--data" || option == "--connect" || option == "--keys";
}

std::vector<std::string> spell_options(const Arguments& arguments, bool with_store) {
  std::vector<std::string> words;
  for (const Parameter& option : global_options) {
    if (!arguments.has(option.name) || (names_the_store(option.name) && !with_store)) continue;
    words.emplace_back(option.name);
    if (!option.value.empty()) words.push_back(arguments.text(option.name));
  }
  return words;
}

CommandLine parse_command_line(std::vector<std::string> words) {
  std::string name = take_command_word(words);
  if (name.empty()) throw UsageError("no command given");
  if (name == "--version") return {.answer = fmt::format("rowmill {}\n", version())};
  const bool helps = asks_for_help(name);
  if (helps) name = take_command_word(words);
  if (name.empty()) return {.answer = overview()};
  if (name.starts_with('-')) throw UsageError(fmt::format("{} cannot stand before the command", quote(name)));
  if (is_group(name)) {
    const std::string member = take_command_word(words);
    if (member.empty() && !helps) throw UsageError(quote(name) + " needs a second word, such as 'list'");
    if (member.empty() || asks_for_help(member)) return {.answer = "Commands:\n" + listing(name + ' ')};
    name += ' ' + member;
  }
  if (helps) words = {"--help"};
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
      if (store) check_fits_a_shell(line);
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
