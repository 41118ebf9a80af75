#include "plugins/formats/lines/sample.hpp"

#include <rowmill/field_names.hpp>

#include <algorithm>
#include <map>
#include <span>

namespace rowmill::formats {

Sample::Sample(std::string_view text, bool is_whole, Dialect dialect) : text_(text), dialect_(dialect) {
  Marks marks;
  for (Tokenizer tokenizer(text, is_whole, dialect, marks);
       !tokenizer.at_end() && lines_.size() < max_lines;) {
    uint32_t filled = 0;
    const Record record = tokenizer.next([&](uint32_t, FieldSpan field) {
      if (!trim(text.substr(field.begin, field.end - field.begin)).empty()) ++filled;
    });
    if (!record.ended()) break;
    if (filled > 0) lines_.push_back({record, static_cast<uint32_t>(tokenizer.offset()), filled});
  }
}

uint32_t Sample::usual(uint32_t Record::* measure) const {
  std::map<uint32_t, uint64_t> weights;
  for (const Line& line : lines_) weights[line.*measure] += line.*measure;
  std::pair<uint64_t, uint32_t> best;
  for (const auto& [value, weight] : weights) best = std::max(best, {weight, value});
  return best.second;
}

template <class Test>
double Sample::share(Test&& test) const {
  const auto passing = std::ranges::count_if(
      lines_, [&](const Line& line) { return line.status == Record::whole && test(line); });
  return passing == 0 ? 0 : static_cast<double>(passing) / static_cast<double>(lines_.size());
}

double Sample::share_with(uint32_t fields) const {
  return share([&](const Line& line) { return line.width <= fields && fields <= line.fields; });
}

double Sample::share_separated() const {
  return share([](const Line& line) { return line.fields > 1; });
}

const Sample::Line* Sample::header(uint32_t expected_fields) const {
  if (lines_.empty()) return nullptr;
  const uint32_t width = expected_fields == 0
                             ? usual(&Record::width)
                             : std::min(expected_fields, std::ranges::max(lines_, {}, &Line::width).width);
  const auto found = std::ranges::find_if(lines_, [&](const Line& line) { return line.filled > width / 2; });
  return found == lines_.end() ? nullptr : &*found;
}

// A title is narrower than the header, or is cut only where its prose has a comma. Without that rule a record
// that happens to hold a wanted name would pass for the header.
const Sample::Line* Sample::header_with(const std::vector<std::string>& wanted) const {
  const Line* first = header(0);
  if (first == nullptr) return nullptr;
  uint32_t widest = 0;        // of the lines above
  uint32_t widest_plain = 0;  // of those that are no prose
  for (const Line& line : std::span(first, lines_.data() + lines_.size())) {
    if (line.width > max_header_fields) return nullptr;
    std::vector<std::string> fields = names(line);
    const bool is_prose =
        std::ranges::all_of(std::span(fields).subspan(std::min<size_t>(fields.size(), 1)),
                            [](const std::string& field) { return field.starts_with(' '); });
    if (line.width > (is_prose ? widest : widest_plain) && line.filled > first->filled / 2) {
      const FieldNames found(std::move(fields));
      if (std::ranges::all_of(wanted, [&](const std::string& name) { return found.contains(name); }))
        return &line;
    }
    widest = std::max(widest, line.width);
    if (!is_prose) widest_plain = std::max(widest_plain, line.width);
  }
  return nullptr;
}

std::vector<std::string> Sample::names(const Line& line) const {
  const std::string_view text = text_.substr(line.begin, line.end - line.begin);
  std::vector<std::string> names;
  Marks marks;
  Tokenizer(text, true, dialect_, marks).next([&](uint32_t number, FieldSpan field) {
    if (number >= line.width) return;
    std::string& name = names.emplace_back(text.substr(field.begin, field.end - field.begin));
    if (!field.has_doubled_quotes) return;
    name.resize(static_cast<size_t>(undouble_quotes(name.data(), name.data() + name.size()) - name.data()));
  });
  while (!names.empty() && trim(names.back()).empty()) names.pop_back();
  return names;
}

}  // namespace rowmill::formats
