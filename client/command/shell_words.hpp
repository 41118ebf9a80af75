// How the shell cuts a line into words, and what it offers for a word that is half typed.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::command {

struct Words {
  std::vector<std::string> words;
  bool in_word = false;  // the line ends within its last word
  char open_quote = 0;
};

// As sh, with no expansion: single and double quotes, a backslash before a blank, quote, backslash or '#',
// and comments from a '#' that starts a word. Any other backslash is kept, so \xHH needs no quotes.
Words split_words(std::string_view line);

struct Completion {
  std::string typed;
  std::vector<std::string> choices;  // sorted; each starts with `typed`
};

// The commands, options or tables that can stand at the end of `line`.
Completion complete(std::string_view line, const std::function<std::vector<std::string>()>& tables);

}  // namespace rowmill::command
