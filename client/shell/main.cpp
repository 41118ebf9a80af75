// What `rowmill shell` executes, with the same options. It is a program of its own so that no other command
// loads libedit.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "client/command/command_line.hpp"
#include "client/command/interrupt_trap.hpp"
#include "client/shell/line_editor.hpp"

namespace rowmill::shell {
namespace {

using namespace command;

bool reads_standard_input(const std::vector<std::string>& words) {
  const auto is_reader = [](const std::string& word) { return word == "import" || word == "run"; };
  return std::any_of(std::ranges::find_if(words, is_reader), words.end(), [](std::string_view word) {
    const std::string_view path = word.substr(word.find(':') + 1);
    return path == "-" || path == "/dev/stdin" || path == "/dev/fd/0" || path == "/proc/self/fd/0";
  });
}

class Shell {
 public:
  explicit Shell(const Arguments& arguments)
      : store_(std::in_place, arguments), style_(spell_options(arguments, false)) {}

  ExitStatus converse() {
    LineEditor editor(
        [&](std::string_view line) { return complete(line, [&] { return store_->client().tables(); }); });
    tell(fmt::format("The store is {}. Tab completes, 'help' lists the commands, and Ctrl-D leaves.",
                     store_->name()));
    while (!ended_) {
      const std::optional<std::string> line = editor.read();
      if (!line) break;
      const InterruptTrap trap(InterruptTrap::Signals::keyboard);
      run(*line);
    }
    return ExitStatus::done;
  }

  ExitStatus run_script() {
    ExitStatus status = ExitStatus::done;
    std::string line;
    for (size_t number = 1; !ended_ && !InterruptTrap::sprung() && std::getline(std::cin, line); ++number) {
      const ExitStatus outcome = run(line);
      if (outcome == ExitStatus::done || outcome == ExitStatus::absent) continue;
      tell(fmt::format("rowmill: line {} failed", number));
      status = ExitStatus::failed;
    }
    return InterruptTrap::sprung() ? ExitStatus::failed : status;
  }

 private:
  ExitStatus run(std::string_view line) {
    Words split = split_words(line);
    if (split.open_quote != 0) {
      tell(fmt::format("rowmill: the quote {} is not closed", split.open_quote));
      return ExitStatus::malformed;
    }
    if (split.words.empty()) return ExitStatus::done;
    ended_ = split.words.size() == 1 && (split.words[0] == "exit" || split.words[0] == "quit");
    if (ended_) return ExitStatus::done;
    if (reads_standard_input(split.words)) {
      tell("rowmill: in the shell, standard input holds the commands; name a file");
      return ExitStatus::malformed;
    }
    split.words.insert(split.words.begin(), style_.begin(), style_.end());
    return execute(std::move(split.words), store_);
  }

  std::optional<Store> store_;
  std::vector<std::string> style_;
  bool ended_ = false;
};

}  // namespace
}  // namespace rowmill::shell

int main(int count, char** words) {
  using namespace rowmill::command;
  std::signal(SIGPIPE, SIG_IGN);
  try {
    std::vector<std::string> line(words + 1, words + count);
    line.emplace_back("shell");
    rowmill::shell::Shell shell(parse_command_line(std::move(line)).arguments);
    return static_cast<int>(::isatty(STDIN_FILENO) != 0 ? shell.converse() : shell.run_script());
  } catch (const std::exception& error) {
    tell(fmt::format("rowmill: {}", error.what()));
    return static_cast<int>(ExitStatus::failed);
  }
}
