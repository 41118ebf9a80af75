#include "actors/engine/text_sink.hpp"

#include <algorithm>

namespace rowmill::engine {
namespace {

bool has_several_columns(const std::vector<Target>& targets) {
  return std::ranges::count(targets, false, &Target::is_lines) > 1 ||
         std::ranges::any_of(targets,
                             [](const Target& target) { return !target.is_lines && !target.name.qualifier; });
}

}  // namespace

TextSink::TextSink(Environment& environment, const std::filesystem::path& file,
                   const std::vector<Target>& targets)
    : file_(environment.create(file)),
      targets_(targets),
      names_columns_(has_several_columns(targets)),
      written_{.files = {file.filename()}} {}

void TextSink::add(OutputCells output) {
  const char* data = output.data.data();
  lines_.clear();
  for (const rowmill_cell& cell : output.cells) {
    const Target& target = targets_[cell.target];
    if (target.is_lines) {
      lines_.append(value_of(cell, data));
      lines_.append_value('\n');
      ++written_.rows;
      continue;
    }
    if (!is_put(cell))
      throw Error(ErrorCode::invalid, "the job deletes from row " + quote(row_of(cell, data)) +
                                          ", which needs table:NAME as its output");
    if (row_of(cell, data) != last_row_) {
      last_row_ = row_of(cell, data);
      ++written_.rows;
    }
    append_escaped(lines_, last_row_);
    lines_.append_value('\t');
    if (names_columns_) {
      append_escaped(lines_, target.name.family);
      lines_.append_value(':');
      append_escaped(lines_, qualifier_of(cell, data, target));
      lines_.append_value('\t');
    }
    append_printed(lines_, target.type.value_or(Type::string), value_of(cell, data));
    lines_.append_value('\n');
  }
  written_.cells += output.cells.size();
  file_->append(lines_.view());
  file_->start_writeback();
}

Sink::Written TextSink::finish() {
  file_->sync();
  return written_;
}

}  // namespace rowmill::engine
