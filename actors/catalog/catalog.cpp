#include "actors/catalog/catalog.hpp"

#include <fmt/format.h>

#include "kernel/base/random.hpp"

namespace rowmill::catalog {

TablePtr Catalog::at(std::string_view name) const {
  if (TablePtr table = find(name)) return table;
  throw Error(ErrorCode::not_found, fmt::format("no table {}; `rowmill list` shows the tables", quote(name)));
}

TablePtr Catalog::usable(std::string_view name) const {
  TablePtr table = at(name);
  table->check_enabled();
  return table;
}

void Catalog::truncate(const std::string& name) {
  const auto admit = [&](const Table* /*table*/) { return at(name)->schema; };
  const uint64_t id = random_id();
  begin(id);
  commit({id, {{.name = name, .replace = true, .admit = admit}}});
}

}  // namespace rowmill::catalog
