// What a job's constructor uses to say what it reads.
#pragma once

#include <rowmill/cells.hpp>
#include <rowmill/declared.hpp>
#include <rowmill/plugin.hpp>
#include <rowmill/types.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace rowmill {

// `text` in the quotes of the filter language, which reads any \xHH in it as a byte.
inline std::string filter_string(std::string_view text) {
  std::string quoted = "'";
  for (const char byte : text) quoted.append(byte == '\'' ? 2 : 1, byte);
  return quoted + "'";
}

// One input, or all of them. In a row of another input, what is declared here is absent. The command's scan
// options narrow what is declared here. Valid during the constructor.
class Source {
 public:
  Source(detail::Declared& declared, uint32_t input) : declared_(declared), input_(input) {}

  // Column F:Q of a table. As a string_view it is the stored bytes, whatever its declared type.
  template <class T = std::string_view>
  Input<T> reads(std::string_view column) const {
    const std::string_view type = type_of<T>() == Type::string ? "" : type_name(type_of<T>());
    declared_.declare({ROWMILL_READS_COLUMN, input_, to_abi(column), to_abi(type)});
    return {add_input("column " + quote(column)), false, holds_numbers(column)};
  }

  // Every cell of a table's row that the scan selects, with its timestamp. Slower than naming the columns.
  Input<Cells> reads_cells(uint32_t versions = 1) const {
    declared_.declare({.kind = ROWMILL_READS_CELLS, .place = input_, .numbers = {versions}});
    return {add_input("the cells")};
  }

  // A field of a file's records, counted from 0. A line of a text file is field 0.
  template <class T = std::string_view>
  Input<T> field(uint32_t number) const {
    declared_.declare({.kind = ROWMILL_READS_FIELD, .place = input_, .numbers = {number}});
    return {add_input("field " + std::to_string(number)), true};
  }

  // The field that each file's header calls `name`.
  template <class T = std::string_view>
  Input<T> field(std::string_view name) const {
    declared_.declare({ROWMILL_READS_FIELD, input_, to_abi(name)});
    return {add_input("field " + quote(name)), true};
  }

  // A record with more fields than this is a bad line.
  void expects_fields(uint32_t count) const {
    declared_.declare({.kind = ROWMILL_FIELD_COUNT, .place = input_, .numbers = {count}});
  }

  // Adds a family F or a column F:Q to the scan, which then has only these and those of `reads`, and only the
  // rows that have one of them.
  void selects(std::string_view name) const { declared_.declare({ROWMILL_SELECTS, input_, to_abi(name)}); }

  // Only rows that pass reach map.
  void filter(std::string_view expression) const {
    declared_.declare({ROWMILL_FILTER, input_, {}, to_abi(expression)});
  }

  // Only rows from `start` up to, but not including, `stop`. An empty bound is no bound.
  void row_range(std::string_view start, std::string_view stop) const {
    declared_.declare({ROWMILL_ROW_RANGE, input_, to_abi(start), to_abi(stop)});
  }

  // Only cells from `from` up to, but not including, `until`, in milliseconds.
  void time_range(int64_t from, int64_t until) const {
    declared_.declare({.kind = ROWMILL_TIME_RANGE, .place = input_, .numbers = {from, until}});
  }

 private:
  bool holds_numbers(std::string_view column) const {
    for (size_t input = 0; input < declared_.places.size(); ++input) {
      if (input_ != input && input_ != ROWMILL_EVERY_INPUT) continue;
      const rowmill_place& table = declared_.places[input];
      if (detail::find_value({table.types, table.type_count}, column).value_or("string") != "string")
        return true;
    }
    return false;
  }

  uint32_t add_input(std::string description) const {
    declared_.inputs.push_back(std::move(description));
    return static_cast<uint32_t>(declared_.inputs.size() - 1);
  }

  detail::Declared& declared_;
  uint32_t input_;
};

}  // namespace rowmill
