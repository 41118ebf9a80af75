#include "client/command/output.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace rowmill::command {
namespace {

// One long field does not push the rest of a table off the screen.
constexpr size_t widest_column = 48;

// The terminal cells that valid UTF-8 takes.
size_t display_width(std::string_view text) {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(utf8);
  size_t width = 0;
  while (!text.empty()) {
    const size_t size = std::max<size_t>(utf8_character_size(text), 1);
    wchar_t character = L'?';
    std::mbstate_t state{};
    if (size > 1) std::mbrtowc(&character, text.data(), size, &state);
    width += static_cast<size_t>(std::abs(::wcwidth(character)));
    text.remove_prefix(size);
  }
  ::uselocale(previous);
  return width;
}

std::string heading(std::string_view name) {
  std::string text(name);
  for (char& letter : text) letter = letter == '_' ? ' ' : static_cast<char>(std::toupper(letter));
  return text;
}

std::vector<std::string> for_people(const Item& item) {
  std::vector<std::string> texts;
  texts.reserve(item.size());
  for (const Value& value : item) texts.push_back(value.text.empty() ? "-" : value.text);
  return texts;
}

std::string tsv_line(const Item& item) {
  std::string text;
  for (const Value& value : item) text.append(&value == item.data() ? "" : "\t").append(value.text);
  return text;
}

std::string json_line(const std::vector<std::string_view>& names, const Item& item) {
  std::vector<std::pair<Value, Value>> members;
  members.reserve(names.size());
  for (size_t index = 0; index < names.size(); ++index) members.emplace_back(names[index], item.at(index));
  return Value::object(members).json;
}

}  // namespace

Style parse_style(const Arguments& arguments) {
  Style style{.raw = arguments.has("--raw"), .timestamps = arguments.has("--timestamps")};
  const std::string format = arguments.text("--format");
  if (!arguments.has("--format")) {
    style.format = ::isatty(STDOUT_FILENO) != 0 ? Format::table : Format::tsv;
  } else if (format == "table") {
    style.format = Format::table;
  } else if (format == "jsonl") {
    style.format = Format::jsonl;
  } else if (format != "tsv") {
    throw UsageError("--format takes table, tsv or jsonl, not " + quote(format));
  }
  return style;
}

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {  // whoever shares the stream has made it non-blocking
      pollfd room{.fd = descriptor, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

void tell(std::string_view line) { write_all(STDERR_FILENO, std::string(line) + '\n'); }

void append_json_string(Buffer& out, std::string_view text) {
  out.append_value('"');
  size_t plain_from = 0;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (text[offset] != '"' && text[offset] != '\\') continue;
    out.append(text.substr(plain_from, offset - plain_from));
    out.append_value('\\');
    plain_from = offset;
  }
  out.append(text.substr(plain_from));
  out.append_value('"');
}

Value::Value(std::string_view bytes, Escaping escaping) : text(escape(bytes, escaping)) {
  Buffer quoted;
  append_json_string(quoted, text);
  json = quoted.view();
}

Value Value::list(const std::vector<Value>& elements) {
  Value list;
  list.json = '[';
  for (const Value& element : elements) {
    const char* comma = &element == elements.data() ? "" : ",";
    list.text.append(comma).append(element.text);
    list.json.append(comma).append(element.json);
  }
  list.json += ']';
  return list;
}

Value Value::object(const std::vector<std::pair<Value, Value>>& members) {
  std::vector<Value> pairs;
  for (const auto& [name, value] : members) {
    Value& pair = pairs.emplace_back(name);
    pair.text.append("=").append(value.text);
    pair.json.append(":").append(value.json);
  }
  Value object = list(pairs);
  object.json.front() = '{';
  object.json.back() = '}';
  return object;
}

void Columns::add(std::vector<std::string> line) {
  widths_.resize(std::max(widths_.size(), line.size()));
  for (size_t index = 0; index + 1 < line.size(); ++index) {
    widths_[index] = std::max(widths_[index], std::min(display_width(line[index]), widest_column));
  }
  lines_.push_back(std::move(line));
}

void Columns::render(Buffer& out) {
  for (const std::vector<std::string>& line : lines_) {
    for (size_t index = 0; index + 1 < line.size(); ++index) {
      out.append(line[index]);
      const size_t gap = 2 + widths_[index] - std::min(widths_[index], display_width(line[index]));
      std::fill_n(out.extend(gap), gap, ' ');
    }
    out.append(line.back());
    out.append_value('\n');
  }
  lines_.clear();
}

void Output::flush() {
  const int failure = write_all(STDOUT_FILENO, buffer_.view());
  buffer_.clear();
  if (failure == EPIPE) throw ReaderGone();
  if (failure != 0) throw Error::from_errno("cannot write to standard output", failure);
}

void Output::line(std::string_view text) {
  buffer_.append(text);
  buffer_.append_value('\n');
}

void Output::items(const std::vector<std::string_view>& names, const std::vector<Item>& items) {
  if (style_.format != Format::table) {
    for (const Item& item : items)
      line(style_.format == Format::tsv ? tsv_line(item) : json_line(names, item));
    return;
  }
  Columns columns;
  std::vector<std::string> headings(names.size());
  std::ranges::transform(names, headings.begin(), heading);
  columns.add(std::move(headings));
  for (const Item& item : items) columns.add(for_people(item));
  columns.render(buffer_);
}

void Output::item(const std::vector<std::string_view>& names, const Item& item) {
  if (style_.format == Format::jsonl) return line(json_line(names, item));
  Columns columns;
  for (size_t index = 0; index < names.size(); ++index) {
    if (style_.format == Format::tsv) {
      line(tsv_line({names[index], item.at(index)}));
    } else {
      columns.add({heading(names[index]), item.at(index).text});
    }
  }
  columns.render(buffer_);
}

void Output::answer(const std::vector<std::string_view>& names, const Item& item) {
  line(style_.format == Format::jsonl ? json_line(names, item) : item.back().text);
}

void Output::confirm(const std::vector<std::string_view>& names, const Item& item,
                     std::string_view sentence) {
  if (style_.format == Format::jsonl) {
    line(json_line(names, item));
  } else if (!sentence.empty()) {
    tell(sentence);
  }
}

}  // namespace rowmill::command
