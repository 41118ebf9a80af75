#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rowmill::formats {

// Throws unless `header` can name a table's row key and columns.
void check_column_names(const std::vector<std::string>& header, std::string_view key);

}  // namespace rowmill::formats
