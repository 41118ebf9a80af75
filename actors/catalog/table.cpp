#include "actors/catalog/table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rowmill::catalog {

size_t Table::region_of(std::string_view row) const {
  const auto after = std::ranges::upper_bound(
      regions, row, {}, [](const Region& region) -> std::string_view { return region.range.start; });
  return static_cast<size_t>(after - regions.begin()) - 1;
}

std::vector<storage::RegionId> Table::region_ids(const KeyRange& range) const {
  std::vector<storage::RegionId> ids;
  for (size_t index = region_of(range.start); index < regions.size() && !range.empty(); ++index) {
    if (!range.stop.empty() && regions[index].range.start >= range.stop) break;
    ids.push_back(regions[index].id);
  }
  return ids;
}

std::string Table::title() const { return "table " + quote(name); }

void Table::check_enabled() const {
  if (!enabled)
    throw Error(ErrorCode::conflict,
                fmt::format("{} is disabled; `rowmill enable {}` enables it", title(), name));
}

void Table::check_disabled() const {
  if (enabled)
    throw Error(ErrorCode::conflict,
                fmt::format("{} is enabled; run `rowmill disable {}` first", title(), name));
}

void Table::check_room_for_regions() const {
  if (regions.size() >= max_regions)
    throw Error(ErrorCode::conflict, title() + " has the most regions that a table may have");
}

void Table::check_type(const ColumnSelector& column, Type type) const {
  const std::optional<Type> declared = schema.type_of(column.family, *column.qualifier);
  if (!declared || declared == type) return;
  throw Error(ErrorCode::conflict, fmt::format("column {} of {} is declared as type {}, not {}",
                                               quote(column.family + ":" + *column.qualifier), title(),
                                               type_name(*declared), type_name(type)));
}

std::vector<KeyRange> split_ranges(std::vector<std::string> splits) {
  if (splits.size() >= max_regions)
    throw Error(ErrorCode::invalid, fmt::format("a table is created with at most {} regions", max_regions));
  std::ranges::sort(splits);
  std::vector<KeyRange> ranges(1);
  for (const std::string& split : splits) {
    with_context("split key " + quote(split), [&] {
      check_row_key(split);
      if (split == ranges.back().start) throw Error(ErrorCode::invalid, "it is given twice");
    });
    ranges.back().stop = split;
    ranges.push_back({split, ""});
  }
  return ranges;
}

}  // namespace rowmill::catalog
