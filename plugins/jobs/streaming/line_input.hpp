#pragma once

#include <rowmill/job.hpp>

#include <string>
#include <vector>

#include "../table_input.hpp"

namespace streaming {

// Turns the job's input into the mapper's lines: a text's as they are, and a table's cells as `scan` prints
// them.
class LineInput {
 public:
  explicit LineInput(const rowmill::Setup& job) {
    for (const rowmill::Place& place : job.inputs()) {
      const rowmill::Source source = job.input(static_cast<uint32_t>(inputs_.size()));
      Input& input = inputs_.emplace_back(place);
      if (place.is_table()) {
        input.cells = source.reads_cells();
      } else if (place.format == "text") {
        input.line = source.field(0);
      } else {
        job.refuse("the job reads table:NAME or text:PATH, and not " + place.format + ":" + place.name);
      }
    }
  }

  void append(const rowmill::Row& row, rowmill::Buffer& lines) {
    const Input& input = inputs_[row.input()];
    if (!input.cells) {
      lines.append(row.get(input.line).value_or(""));
      return lines.append_value('\n');
    }
    for (const rowmill::Cell cell : row.get(*input.cells)) {
      column_.assign(cell.family).append(":").append(cell.qualifier);
      for (const std::string_view field : {row.key(), std::string_view(column_)}) {
        rowmill::append_escaped(lines, field);
        lines.append_value('\t');
      }
      rowmill::append_printed(lines, column_type(input.place, column_), cell.value);
      lines.append_value('\n');
    }
  }

 private:
  struct Input {
    explicit Input(rowmill::Place given) : place(std::move(given)) {}
    rowmill::Place place;
    rowmill::Input<std::string_view> line;
    std::optional<rowmill::Input<rowmill::Cells>> cells;
  };

  std::vector<Input> inputs_;
  std::string column_;
};

}  // namespace streaming
