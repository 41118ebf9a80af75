// Cuts text into records and fields. A line ends with LF, CRLF or a lone CR.
#pragma once

#include <cstdint>
#include <string_view>

#include "plugins/formats/lines/marks.hpp"

namespace rowmill::formats {

inline constexpr size_t max_record_bytes = size_t{256} << 20;

struct Dialect {
  char separator = '\n';  // a line end: the whole line is one field
  bool quoted = false;    // as in RFC 4180

  constexpr bool has_fields() const { return separator != '\n'; }
};

// Offsets in the text; the quotes around a field are not part of it.
struct FieldSpan {
  uint32_t begin = 0;
  uint32_t end = 0;
  bool has_doubled_quotes = false;
};

struct Record {
  enum Status {
    whole,
    text_after_quote,  // whole, but a field goes on after its closing quote
    open_quote,        // the text ends inside quotes
    unfinished,        // the text ends before the record is known to
  };

  Status status = unfinished;
  uint32_t begin = 0;
  uint32_t fields = 0;
  uint32_t width = 0;  // the fields up to the last that is not empty
  uint32_t quote = 0;  // where the open quote is

  bool ended() const { return status <= text_after_quote; }
};

class Tokenizer {
 public:
  // `text` starts with a record, and is under 4 GiB. With `is_last`, its end ends a record.
  Tokenizer(std::string_view text, bool is_last, Dialect dialect, Marks& marks)
      : text_(text),
        is_last_(is_last),
        marks_(marks.find(text, {'\n', '\r', dialect.separator, dialect.quoted ? '"' : '\n'})) {}

  // Where the next record starts.
  size_t offset() const { return offset_; }
  bool at_end() const { return offset_ == text_.size(); }

  // Calls `visit(number, FieldSpan)` for each field of the next record. Do not call it at the end, or again
  // after a record that has not ended.
  template <class Visitor>
  [[gnu::always_inline]] Record next(Visitor&& visit) {
    Record record{.begin = static_cast<uint32_t>(offset_)};
    Record::Status status = Record::whole;
    for (size_t begin = offset_;;) {
      size_t mark = marks_.next();
      FieldSpan field{static_cast<uint32_t>(begin), static_cast<uint32_t>(mark)};
      char byte = byte_at(mark);
      if (byte == '"') [[unlikely]] {
        const bool is_quoted = mark == begin;
        if (is_quoted && !read_quoted(field)) {
          record.status = Record::open_quote;
          record.quote = static_cast<uint32_t>(begin);
          return record;
        }
        do {
          byte = byte_at(mark = marks_.next());
        } while (byte == '"');
        if (!is_quoted) {
          field.end = static_cast<uint32_t>(mark);
        } else if (mark != field.end + 1 && text_.find_first_not_of(' ', field.end + 1) < mark) {
          status = Record::text_after_quote;
        }
      }
      visit(record.fields++, field);
      if (field.end != field.begin) record.width = record.fields;
      begin = mark + 1;
      if (byte != '\n' && byte != '\r') continue;
      if (end_line(mark, byte)) record.status = status;
      return record;
    }
  }

 private:
  // The text's end reads as a line end.
  [[gnu::always_inline]] char byte_at(size_t mark) const { return mark < text_.size() ? text_[mark] : '\n'; }

  // Goes from an opening quote to the closing one, if the text has it.
  [[gnu::always_inline]] bool read_quoted(FieldSpan& field) {
    ++field.begin;
    for (size_t mark = marks_.next(); mark < text_.size(); mark = marks_.next()) {
      if (text_[mark] != '"') continue;
      if (byte_at(mark + 1) != '"') {
        field.end = static_cast<uint32_t>(mark);
        return true;
      }
      marks_.next();
      field.has_doubled_quotes = true;
    }
    return false;
  }

  [[gnu::always_inline]] bool end_line(size_t mark, char byte) {
    if (mark + 1 >= text_.size()) [[unlikely]] {
      if (!is_last_ && (mark == text_.size() || byte == '\r')) return false;
      offset_ = text_.size();
      return true;
    }
    offset_ = (byte == '\r' && text_[mark + 1] == '\n' ? marks_.next() : mark) + 1;
    return true;
  }

  std::string_view text_;
  bool is_last_;
  Marks::Cursor marks_;
  size_t offset_ = 0;
};

// Makes each doubled quote a single one, in place, and returns the new end.
inline char* undouble_quotes(char* begin, const char* end) {
  char* kept = begin;
  for (const char* next = begin; next < end; ++next) {
    if (*next == '"') ++next;
    *kept++ = *next;
  }
  return kept;
}

}  // namespace rowmill::formats
