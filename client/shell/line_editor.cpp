#include "client/shell/line_editor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>

#include "client/command/interrupt_trap.hpp"
#include "client/command/output.hpp"

namespace rowmill::shell {
namespace {

constexpr int history_lines = 1000;

const char* prompt(EditLine* /*editor*/) { return "rowmill> "; }

// libedit drops what the locale has no character for.
EditLine* open_editor() {
  if (std::setlocale(LC_CTYPE, "") == nullptr || MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("rowmill", stdin, ::isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr);
}

}  // namespace

LineEditor::LineEditor(Completer completer)
    : completer_(std::move(completer)),
      history_(history_init(), history_end),
      editor_(open_editor(), el_end) {
  if (!history_ || !editor_) throw Error(ErrorCode::failed, "cannot set up the terminal");
  HistEvent event{};
  history(history_.get(), &event, H_SETSIZE, history_lines);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  if (const char* home = std::getenv("HOME")) history_file_ = std::string(home) + "/.rowmill_history";
  history(history_.get(), &event, H_LOAD, history_file_.c_str());

  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_PROMPT, prompt);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_ADDFN, "complete", "Complete a word", on_tab);
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_source(editor, nullptr);
}

std::optional<std::string> LineEditor::read() {
  const command::InterruptTrap trap(command::InterruptTrap::Signals::keyboard);
  int size = 0;
  const char* line = el_gets(editor_.get(), &size);
  if (line == nullptr) {
    command::tell("");
    return command::InterruptTrap::sprung() ? std::optional<std::string>("") : std::nullopt;
  }
  std::string text = line;
  if (text.ends_with('\n')) text.pop_back();
  if (!command::split_words(text).words.empty()) {
    HistEvent event{};
    history(history_.get(), &event, H_ENTER, text.c_str());
    history(history_.get(), &event, H_SAVE, history_file_.c_str());
  }
  return text;
}

unsigned char LineEditor::on_tab(EditLine* editor, int /*key*/) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  try {
    return static_cast<LineEditor*>(self)->complete();
  } catch (const std::exception&) {
    return CC_ERROR;
  }
}

unsigned char LineEditor::complete() {
  const LineInfo* line = el_line(editor_.get());
  const auto [typed, choices] = completer_({line->buffer, line->cursor});
  if (choices.empty()) return CC_ERROR;
  std::string shared(choices.front().begin(), std::ranges::mismatch(choices.front(), choices.back()).in1);
  if (choices.size() == 1) shared += ' ';
  if (shared.size() > typed.size()) {
    el_insertstr(editor_.get(), shared.substr(typed.size()).c_str());
    return CC_REFRESH;
  }
  command::tell(fmt::format("\n{}", fmt::join(choices, "  ")));
  return CC_REDISPLAY;
}

}  // namespace rowmill::shell
