// Bytes as fields of a CSV file that is safe to open in a spreadsheet.
#pragma once

#include <rowmill/types.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/command/csv_conversions.hpp"
#include "client/command/plain_text.hpp"
#include "client/command/table_writer.hpp"

namespace rowmill::command {

class CsvFields {
 public:
  explicit CsvFields(const CsvOptions& options)
      : raw_(options.raw), verbatim_(options.verbatim), has_mark_(options.byte_order_mark) {}

  [[gnu::always_inline]] void append_text(Buffer& out, std::string_view text) {
    // No formula starts with a letter or a digit.
    const bool starts_safely = !text.empty() && (text[0] > '@' || (text[0] >= '0' && text[0] <= '9'));
    if (!starts_safely || plainness<'"', ',', ';', '\\'>(text) != Plainness::ascii) [[unlikely]]
      return append_any_text(out, text);
    if (!could_be_converted(text)) return out.append(text);
    ++convertible_;
    out.append_value('"');
    out.append(text);
    out.append_value('"');
  }

  void append_value(Buffer& out, Type type, std::string_view stored);

  // What the user should know about the fields so far.
  std::vector<std::string> notes() const;

 private:
  void append_any_text(Buffer& out, std::string_view text);

  bool raw_;
  bool verbatim_;
  bool has_mark_;
  bool is_all_ascii_ = true;
  uint64_t guarded_ = 0;
  uint64_t convertible_ = 0;
  uint64_t escaped_ = 0;
  Buffer scratch_;
};

}  // namespace rowmill::command
