// Results go to standard output, in one of three formats; all else goes to standard error.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/text.hpp>

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/command/arguments.hpp"

namespace rowmill::command {

enum class Format { table, tsv, jsonl };

struct Style {
  Format format = Format::tsv;
  bool raw = false;
  bool timestamps = false;
  bool exact = false;  // jsonl has all that `import` needs to make the same table

  Escaping escaping() const { return raw ? Escaping::ascii : Escaping::utf8; }
};

Style parse_style(const Arguments& arguments);

// Standard output is a pipe whose reader has left, as after `| head`. That needs no message.
class ReaderGone : public Error {
 public:
  ReaderGone() : Error(ErrorCode::failed, "nothing reads standard output") {}
};

// Returns 0, or the errno that stopped it.
int write_all(int descriptor, std::string_view bytes);

// One line on standard error.
void tell(std::string_view line);

// `text` is the output of append_escaped.
void append_json_string(Buffer& out, std::string_view text);

// One field of an item, in both of its spellings.
struct Value {
  Value() = default;
  Value(std::string_view bytes, Escaping escaping = Escaping::utf8);
  Value(const std::string& bytes) : Value(std::string_view(bytes)) {}
  Value(const char* bytes) : Value(std::string_view(bytes)) {}
  Value(bool truth) : text(truth ? "true" : "false"), json(text) {}
  Value(std::integral auto number) : text(std::to_string(number)), json(text) {}

  static Value list(const std::vector<Value>& elements);
  static Value object(const std::vector<std::pair<Value, Value>>& members);

  std::string text;
  std::string json = "null";
};

using Item = std::vector<Value>;

// Lines of aligned columns. Widths only grow, so a long listing can be laid out a piece at a time.
class Columns {
 public:
  void add(std::vector<std::string> line);
  // Appends the lines added since the last call.
  void render(Buffer& out);

 private:
  std::vector<std::vector<std::string>> lines_;
  std::vector<size_t> widths_;
};

class Output {
 public:
  explicit Output(Style style) : style_(style) {}

  const Style& style() const { return style_; }
  Buffer& buffer() { return buffer_; }
  // Throws if standard output is full or closed.
  void flush();

  // A line for each item, whose fields `names` names. A table has a heading.
  void items(const std::vector<std::string_view>& names, const std::vector<Item>& items);
  // A lone item: one object in jsonl, and otherwise a line with each field's name and value.
  void item(const std::vector<std::string_view>& names, const Item& item);
  // The last field alone; jsonl has them all.
  void answer(const std::vector<std::string_view>& names, const Item& item);
  // For a command with no result: the item in jsonl, and otherwise any `sentence` on standard error.
  void confirm(const std::vector<std::string_view>& names, const Item& item, std::string_view sentence = {});

 private:
  void line(std::string_view text);

  Style style_;
  Buffer buffer_;
};

}  // namespace rowmill::command
