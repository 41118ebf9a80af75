// The text in a file, however it is compressed and encoded. An offset counts the bytes of that text.
#pragma once

#include <rowmill/format.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "plugins/formats/bytes/source.hpp"
#include "plugins/formats/lines/marks.hpp"

namespace rowmill::formats {

class TextFile {
 public:
  // As the end of a range: the end of the text.
  static constexpr uint64_t whole = UINT64_MAX;

  // An empty `encoding` is UTF-8.
  TextFile(const std::string& path, std::string_view encoding);
  explicit TextFile(const InputFile& input) : TextFile(input.path, input.option("encoding").value_or("")) {}

  const File& file() const { return file_; }
  // Whether the text is the file's own bytes, so that it can be read from anywhere at no cost.
  bool is_plain() const { return !codec_ && encoding_.empty(); }

  // The text from `begin` to `end`, which must be `whole` unless the file is plain.
  std::unique_ptr<Source> read(uint64_t begin, uint64_t end = whole) const;
  // "line N" for the line that holds `offset`. Reads the text up to there.
  std::string locate(uint64_t offset) const;

 private:
  File file_;
  std::optional<Codec> codec_;
  std::string encoding_;  // empty for UTF-8
};

class LineCounter {
 public:
  void add(std::string_view text);
  // "line N" for the next byte.
  std::string place() const { return "line " + std::to_string(line_); }

 private:
  Marks marks_;
  uint64_t line_ = 1;
  char last_ = 0;
};

// TextFile::locate for rising offsets, in one pass. `text` must outlive it.
class LineFinder {
 public:
  explicit LineFinder(const TextFile& text) : source_(text.read(0)) {}

  uint64_t offset() const { return offset_; }
  std::string locate(uint64_t offset);

 private:
  std::unique_ptr<Source> source_;
  uint64_t offset_ = 0;
  LineCounter lines_;
};

// The size of the UTF-8 byte-order mark that `start` begins with, if any. Throws if it begins as something
// else than 8-bit text does.
size_t check_text_start(std::string_view start);

}  // namespace rowmill::formats
