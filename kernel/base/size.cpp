#include "kernel/base/size.hpp"

#include <rowmill/types.hpp>

namespace rowmill {

std::optional<size_t> parse_size(std::string_view text) {
  const size_t unit = text.empty() ? std::string_view::npos : std::string_view("KMGTkmgt").find(text.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit % 4 + 1);
  const std::optional<size_t> number =
      parse_number<size_t>(text.substr(0, text.size() - (shift == 0 ? 0 : 1)));
  if (!number || *number > SIZE_MAX >> shift) return std::nullopt;
  return *number << shift;
}

}  // namespace rowmill
