#include "plugins/formats/lines/column_names.hpp"

#include <rowmill/field_names.hpp>

#include <set>

namespace rowmill::formats {

void check_column_names(const std::vector<std::string>& header, std::string_view key) {
  for (const std::string& name : header) {
    if (is_utf8(name)) continue;
    throw Error(ErrorCode::invalid,
                "the header's " + quote(name) + " is not UTF-8; give the file's encoding with --encoding");
  }
  const uint32_t key_number = FieldNames(header).number_of(key);
  std::set<std::string_view> columns;
  for (uint32_t number = 0; number < header.size(); ++number) {
    const std::string_view name = trim(header[number]);
    if (number == key_number || name.empty() || columns.insert(name).second) continue;
    throw Error(ErrorCode::invalid,
                quote(name) + " is named twice in the header; give each field its own name");
  }
  if (columns.empty()) throw Error(ErrorCode::invalid, "the header names no column besides the row key");
}

}  // namespace rowmill::formats
