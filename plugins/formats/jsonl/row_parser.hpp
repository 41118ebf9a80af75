// One line of a JSON Lines export. docs/export.md has the layout.
#pragma once

#include <rowmill/buffer.hpp>

#include <memory>
#include <string_view>

namespace rowmill::formats {

struct ParsedRow {
  bool has_key = false;  // the line of an empty export has only a schema
  Buffer key;
  Buffer cells;   // packed, as in <rowmill/cells.hpp>
  Buffer schema;  // a line for each declaration, those of the cells' own types included
};

class RowParser {
 public:
  RowParser();
  ~RowParser();

  // Valid until the next call. Throws an Error that says what is wrong with the line.
  const ParsedRow& parse(std::string_view line);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill::formats
