#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::formats {

// Throws unless `header` can name a table's row key and columns. Returns the number of the key's field.
uint32_t check_column_names(const std::vector<std::string>& header, std::string_view key);

}  // namespace rowmill::formats
