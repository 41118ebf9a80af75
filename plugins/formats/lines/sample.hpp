// The first records of a file, as one dialect reads them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plugins/formats/lines/tokenizer.hpp"

namespace rowmill::formats {

class Sample {
 public:
  static constexpr size_t max_lines = 100;
  static constexpr uint32_t max_header_fields = 1'000'000;

  struct Line : Record {
    uint32_t end = 0;
    uint32_t filled = 0;  // fields that hold more than space
  };

  // `text` must outlive it. With `is_whole`, it runs to the end of the file.
  Sample(std::string_view text, bool is_whole, Dialect dialect);

  Dialect dialect() const { return dialect_; }
  // Without those that have nothing filled.
  const std::vector<Line>& lines() const { return lines_; }
  // The text of the lines.
  std::string_view text() const { return text_.substr(0, lines_.empty() ? 0 : lines_.back().end); }

  // The value of `measure` that accounts for the most fields; 0 if there are no lines.
  uint32_t usual(uint32_t Record::* measure) const;
  // The share of the lines that fill no more than `fields` fields, and have no fewer.
  double share_with(uint32_t fields) const;
  // The share of the lines that have a separator.
  double share_separated() const;

  // The first line with more than half of the table's fields filled, or null. The table is no wider than
  // `expected_fields`, unless that is 0.
  const Line* header(uint32_t expected_fields) const;
  // That line if it has all the `wanted` names; else a later one that has, with only titles above it; else
  // null.
  const Line* header_with(const std::vector<std::string>& wanted) const;
  // The line's fields, up to the last that holds more than space.
  std::vector<std::string> names(const Line& line) const;

 private:
  template <class Test>
  double share(Test&& test) const;

  std::string_view text_;
  Dialect dialect_;
  std::vector<Line> lines_;
};

}  // namespace rowmill::formats
