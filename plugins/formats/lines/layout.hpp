// What the first lines of a file say about the rest: its separator, its header and where its records start.
#pragma once

#include <rowmill/format.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "plugins/formats/lines/text_file.hpp"
#include "plugins/formats/lines/tokenizer.hpp"

namespace rowmill::formats {

struct Layout {
  Dialect dialect;
  uint64_t begin = 0;               // the offset of the first record
  std::vector<std::string> header;  // up to its last name
  std::vector<uint32_t> numbers;    // of the fields that the job reads; none if the file has no records
  uint32_t max_width = UINT32_MAX;  // a record with anything in a later field is a bad line
  bool needs_separator = false;     // and so is one with no separator
  std::vector<std::string> notes;   // what was guessed
  bool is_empty = false;            // there is neither a header nor a record
};

// As a message names it.
std::string separator_name(char separator);

// `own` is the format's dialect. The option "key" says that the header names a table's columns, and gives one
// name that it must have.
Layout find_layout(const InputFile& input, const TextFile& text, Dialect own);

}  // namespace rowmill::formats
