#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace rowmill {

// A number of bytes, such as "65536", "256M" or "2G".
std::optional<size_t> parse_size(std::string_view text);

}  // namespace rowmill
