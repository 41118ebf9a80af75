#include "actors/engine/text_sink.hpp"

namespace rowmill::engine {

TextSink::TextSink(Environment& environment, const std::filesystem::path& file,
                   std::vector<DeclaredColumn> targets)
    : file_(environment.create(file)), targets_(std::move(targets)), written_{.files = {file.filename()}} {}

void TextSink::add(OutputCells output) {
  const bool names_columns = targets_.size() > 1 || !targets_.front().name.qualifier;
  const char* data = output.data.data();
  lines_.clear();
  for (const rowmill_cell& cell : output.cells) {
    const DeclaredColumn& target = targets_[cell.target];
    if (row_of(cell, data) != last_row_) {
      last_row_ = row_of(cell, data);
      ++written_.rows;
    }
    append_escaped(lines_, last_row_);
    lines_.append_value('\t');
    if (names_columns) {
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
}

Sink::Written TextSink::finish() {
  file_->sync();
  return written_;
}

}  // namespace rowmill::engine
