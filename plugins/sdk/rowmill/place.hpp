#pragma once

#include <rowmill/abi.h>
#include <rowmill/types.hpp>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace rowmill {

struct FamilySettings {
  uint32_t versions = 1;
  uint32_t min_versions = 0;
  uint32_t ttl_seconds = 0;  // 0: for ever
};

// One --input or --output. Only a table that exists has more than a format and a name.
struct Place {
  Place() = default;
  explicit Place(const rowmill_place& place) : format(view(place.format)), name(view(place.name)) {
    for (const rowmill_family& family : std::span(place.families, place.family_count))
      families.emplace(view(family.name),
                       FamilySettings{family.versions, family.min_versions, family.ttl_seconds});
    for (const rowmill_pair& column : std::span(place.types, place.type_count))
      types.emplace(view(column.name), parse_type(view(column.value)));
    for (const rowmill_bytes row : std::span(place.splits, place.split_count)) splits.emplace_back(view(row));
  }

  bool is_table() const { return format == "table"; }

  std::string format;
  std::string name;
  std::map<std::string, FamilySettings, std::less<>> families;
  std::map<std::string, Type, std::less<>> types;  // by F:Q
  std::vector<std::string> splits;                 // the first row of each region but the first
};

}  // namespace rowmill
