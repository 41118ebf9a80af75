#pragma once

#include <span>
#include <string>

#include "storage/filter/rule.hpp"

namespace rowmill::storage::filtering {

// Of all a scan's expressions together. The longest row key fits, with every byte escaped.
inline constexpr size_t max_filter_bytes = size_t{256} << 10;
// Parentheses, SKIP and WHILE each add a level.
inline constexpr size_t max_nesting = 64;

// The AND of the expressions. Throws `invalid`, pointing at the position of the fault.
RulePointer parse(std::span<const std::string> expressions, bool reversed);

}  // namespace rowmill::storage::filtering
