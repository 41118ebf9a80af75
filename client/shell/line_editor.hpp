#pragma once

#include <histedit.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/command/shell_words.hpp"

namespace rowmill::shell {

// Lines from a terminal, through libedit. The history is kept in ~/.rowmill_history.
class LineEditor {
 public:
  using Completer = std::function<command::Completion(std::string_view line)>;

  explicit LineEditor(Completer completer);
  LineEditor(const LineEditor&) = delete;

  // Nothing after Ctrl-D. Ctrl-C gives an empty line.
  std::optional<std::string> read();

 private:
  static unsigned char on_tab(EditLine* editor, int key);
  unsigned char complete();

  Completer completer_;
  std::string history_file_;
  std::unique_ptr<History, decltype(&history_end)> history_;
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
};

}  // namespace rowmill::shell
