#include "actors/catalog/catalog.hpp"

#include "actors/catalog/hidden_tables.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::catalog {

TablePtr Catalog::at(std::string_view name) const {
  if (TablePtr table = find(name)) return table;
  check_in_touch();
  throw no_such_table(name);
}

TablePtr Catalog::usable(std::string_view name) const {
  TablePtr table = at(unhidden(name));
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
