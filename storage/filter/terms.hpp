// The language's filters, by name.
#pragma once

#include <string_view>

#include "storage/filter/call.hpp"
#include "storage/filter/rule.hpp"

namespace rowmill::storage::filtering {

struct Term {
  std::string_view name;
  std::string_view parameters;  // for messages
  RulePointer (*make)(Call&);
};

// `name` points into the expression. Throws a Fault that lists the names.
const Term& find_term(std::string_view name);

}  // namespace rowmill::storage::filtering
