#include "client/command/csv_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/command/cell_printer.hpp"

namespace rowmill::command {
namespace {

// Some spreadsheets trim a field first, and some read the full-width signs as the ordinary ones.
bool could_be_formula(std::string_view text) {
  constexpr std::string_view signs[] = {"=",  "+",      "-",      "@",      "\t",    "\r",
                                        "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::ranges::any_of(signs, [&](std::string_view sign) {
    return !text.empty() && text[0] == sign[0] && text.starts_with(sign);
  });
}

bool has_binary_controls(std::string_view text) {
  return std::ranges::any_of(text, [](char byte) {
    return ((byte & ~0x1F) == 0 && byte != '\t' && byte != '\n' && byte != '\r') || byte == 0x7F;
  });
}

std::string counted(uint64_t fields) { return fmt::format("{} field{}", fields, fields == 1 ? "" : "s"); }

}  // namespace

void CsvFields::append_value(Buffer& out, Type type, std::string_view stored) {
  const bool is_done = type != Type::string && visit_number_type(type, [&]<class T>(T) {
                         if (stored.size() != sizeof(T)) return false;
                         const T number = from_stored<T>(stored.data());
                         if (std::isfinite(number)) {
                           append_number(out, number);
                         } else {
                           append_text(out, non_finite_name(static_cast<double>(number)));
                         }
                         return true;
                       });
  if (!is_done) append_text(out, stored);
}

// A semicolon or a tab is quoted as well, since some spreadsheets cut there too.
void CsvFields::append_any_text(Buffer& out, std::string_view text) {
  const bool has_specials = plainness<'"', ',', ';'>(text) == Plainness::special;
  if (raw_ || !is_utf8(text) || (has_specials && has_binary_controls(text))) {
    scratch_.clear();
    append_escaped(scratch_, text, raw_ ? Escaping::ascii : Escaping::utf8);
    text = scratch_.view();
    if (!raw_) ++escaped_;
  }
  is_all_ascii_ = is_all_ascii_ && std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; });
  const bool is_guarded = !verbatim_ && could_be_formula(text);
  const bool is_convertible = !is_guarded && could_be_converted(text);
  if (is_convertible) ++convertible_;
  if (!has_specials && !is_guarded && !is_convertible && !text.empty()) return out.append(text);

  out.append(is_guarded ? "\"'" : "\"");
  if (is_guarded) ++guarded_;
  for (size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    out.append(text.substr(0, quote + 1));
    out.append_value('"');
    text.remove_prefix(quote + 1);
  }
  out.append(text);
  out.append_value('"');
}

std::vector<std::string> CsvFields::notes() const {
  std::vector<std::string> notes;
  if (guarded_ != 0) {
    notes.push_back("put an apostrophe before " + counted(guarded_) +
                    " that a spreadsheet could take for a formula; --verbatim leaves it out");
  }
  if (convertible_ != 0) {
    notes.push_back("quoted " + counted(convertible_) +
                    " of text that a spreadsheet could turn into a number, a date or a truth; "
                    "open the file with LibreOffice's 'Format quoted field as text', or in Excel import its "
                    "columns as Text");
  }
  if (escaped_ != 0) {
    notes.push_back("wrote " + counted(escaped_) +
                    R"( of binary data with \xHH escapes; jsonl and seqfile import back exactly)");
  }
  if (!is_all_ascii_ && !has_mark_)
    notes.emplace_back("the text is UTF-8; for Excel to see that, give --bom");
  return notes;
}

}  // namespace rowmill::command
