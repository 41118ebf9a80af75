// A cluster keeps some things of its own in tables. To a client, there is no such table.
#pragma once

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <string_view>

#include "kernel/base/model.hpp"

namespace rowmill::catalog {

inline bool is_hidden(std::string_view table) { return plain_table_name(table).starts_with('.'); }

inline Error no_such_table(std::string_view name) {
  return {ErrorCode::not_found, "no table " + quote(name) + "; `rowmill list` shows the tables"};
}

// Returns a name that a client gave, or throws not_found.
inline std::string_view unhidden(std::string_view table) {
  if (is_hidden(table)) throw no_such_table(table);
  return table;
}

}  // namespace rowmill::catalog
