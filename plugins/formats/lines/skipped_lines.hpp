// Words for the summary about the first lines that --skip-bad-lines passes over.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "plugins/formats/lines/text_file.hpp"

namespace rowmill::formats {

// A line's number costs a pass over the text before it, so all the instances in a worker share a few notes.
class SkippedLines {
 public:
  // `encoding` is that of --encoding, or empty.
  explicit SkippedLines(std::string_view encoding) : encoding_(encoding) {}

  // Whether the record is among the first, and so is to have a note.
  bool is_early(std::string_view path, uint64_t position) {
    has_enough_ = has_enough_ || !claim_note(path, position);
    return !has_enough_;
  }

  // "line N". `offset` is one in the file's text.
  std::string locate(std::string_view path, uint64_t offset);

  static std::string note(std::string_view path, std::string_view place, std::string_view reason);

 private:
  static bool claim_note(std::string_view path, uint64_t position);

  std::string encoding_;
  bool has_enough_ = false;
  std::string path_;  // of text_
  std::optional<TextFile> text_;
  std::optional<LineFinder> finder_;
};

}  // namespace rowmill::formats
