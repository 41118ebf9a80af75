#include "command.hpp"

#include <unistd.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <utility>

namespace streaming {
namespace {

using rowmill::Error;
using rowmill::ErrorCode;

bool is_among(char byte, std::string_view bytes) { return bytes.find(byte) != std::string_view::npos; }

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char open_quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const char byte = line[at];
    if (open_quote == 0 && is_among(byte, " \t\r\n")) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (open_quote == 0 && is_among(byte, "|&;<>")) {
      throw Error(ErrorCode::invalid,
                  std::string("no shell runs it, so put the ") + byte +
                      " in quotes if it is part of an argument, or write bash -o pipefail -c 'COMMANDS'");
    }
    if (byte == '\\' && at + 1 < line.size() &&
        (open_quote == 0 || (open_quote == '"' && is_among(line[at + 1], "\"\\$`")))) {
      words.back() += line[++at];
    } else if (open_quote == 0 ? is_among(byte, "'\"") : byte == open_quote) {
      open_quote = open_quote == 0 ? byte : '\0';
    } else {
      words.back() += byte;
    }
  }
  if (open_quote != 0) throw Error(ErrorCode::invalid, std::string("a ") + open_quote + " is not closed");
  if (words.empty()) throw Error(ErrorCode::invalid, "it names no program");
  return words;
}

// The working folder comes last, so that a file in it cannot stand in for a standard program.
std::string find_program(const std::string& name) {
  const auto is_file = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
  };
  const bool is_bare = name.find('/') == std::string::npos;
  const char* variable = std::getenv("PATH");
  const std::string search = variable != nullptr ? variable : "/usr/bin:/bin";
  std::istringstream folders(is_bare ? search : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = std::filesystem::path(folder) / name;
    if (is_file(path) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  if (!is_file(name)) {
    throw Error(ErrorCode::not_found,
                "the program " + rowmill::quote(name) + " was not found" +
                    (is_bare ? " in the working folder or on the daemon's PATH, " + search : ""));
  }
  if (::access(name.c_str(), X_OK) != 0) {
    throw Error(ErrorCode::invalid,
                rowmill::quote(name) + " is not executable; use chmod +x, or name its interpreter first");
  }
  return name;
}

}  // namespace

Command::Command(std::string_view role, std::string_view line)
    : title("the " + std::string(role) + " " + rowmill::quote(line)) {
  rowmill::with_context("cannot run " + title, [&] {
    words = split_words(line);
    program = find_program(words.front());
  });
}

}  // namespace streaming
