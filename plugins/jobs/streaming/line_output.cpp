#include "line_output.hpp"

#include <stdexcept>

namespace streaming {

LineOutput::LineOutput(const rowmill::Setup& job) {
  const std::string column =
      job.param("column", "cf:value",
                "in an output table: the column of the values, as F:Q or F:Q=TYPE; or * "
                "if each line is ROW, F:Q and VALUE");
  const std::vector<rowmill::Place> outputs = job.outputs();
  if (outputs.size() != 1) job.refuse("the job takes one --output");
  if (outputs.empty() || !outputs[0].is_table()) {
    lines_ = job.writes_lines();
    return;
  }
  types_ = outputs[0].types;
  for (const rowmill::Place& input : job.inputs()) {
    reads_escapes_ |= input.is_table();
    if (column == "*") types_.insert(input.types.begin(), input.types.end());
  }
  if (column == "*") {
    reads_escapes_ = true;
    table_ = job.writes_table();
    return;
  }
  const size_t equals = column.rfind('=');
  column_name_ = column.substr(0, equals);
  if (equals != std::string::npos) types_[column_name_] = rowmill::parse_type(column.substr(equals + 1));
  column_ =
      job.writes_stored(column_name_, types_.try_emplace(column_name_, rowmill::Type::string).first->second);
}

void LineOutput::write(const Record& record, rowmill::Output& out) {
  if (!lines_) {
    if (record.key.empty() && !record.value) return out.skip();
    const auto context = [&] {
      return "cannot store the output line with the key " + rowmill::quote(record.key);
    };
    rowmill::with_context(context, [&] { put(record, out); });
    const std::string_view value = record.value.value_or("");
    return repeats_.add(record.key, column_ ? "" : value.substr(0, value.find('\t')), out);
  }
  if (!record.value) return out.write(*lines_, record.key);
  scratch_.clear();
  scratch_.append(record.key);
  scratch_.append_value('\t');
  scratch_.append(*record.value);
  out.write(*lines_, scratch_.view());
}

void LineOutput::put(const Record& record, rowmill::Output& out) {
  const std::string_view value = record.value.value_or("");
  if (!reads_escapes_) return put(record.key, column_name_, value, out);
  const std::string row = rowmill::unescape(record.key);
  if (column_) return put(row, column_name_, rowmill::unescape(value), out);
  const size_t tab = value.find('\t');
  if (tab == std::string_view::npos || value.find(':') > tab)
    throw std::runtime_error("with -D column=* the rest must be F:Q, a tab and the value, not " +
                             rowmill::quote(value));
  put(row, rowmill::unescape(value.substr(0, tab)), rowmill::unescape(value.substr(tab + 1)), out);
}

void LineOutput::put(std::string_view row, std::string_view column, std::string_view text,
                     rowmill::Output& out) {
  const auto declared = types_.find(column);
  const rowmill::Type type = declared == types_.end() ? rowmill::Type::string : declared->second;
  scratch_.clear();
  if (!rowmill::append_parsed(scratch_, type, text)) {
    throw std::runtime_error(rowmill::quote(text) + " is not of the type of column " +
                             rowmill::quote(column) + ", " + std::string(type_name(type)));
  }
  if (column_) return out.put(row, *column_, scratch_.view());
  if (declared != types_.end()) out.declare_type(table_, column, type);
  const size_t colon = column.find(':');
  out.put(row, table_, {column.substr(0, colon), column.substr(colon + 1), scratch_.view()});
}

}  // namespace streaming
