#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::catalog {

// A table with this many regions is split no further.
inline constexpr size_t max_regions = 10'000;

// A table as the coordinator holds it.
struct Table {
  struct Region {
    storage::RegionId id = 0;
    KeyRange range;
    ROWMILL_FIELDS(id, range)
  };

  std::string name;
  uint64_t id = 0;  // tells it from an earlier table of the same name
  bool enabled = true;
  Schema schema;
  std::vector<Region> regions;  // in key order, covering every key
  uint64_t version = 0;         // in a cluster: counts its commits and other changes
  ROWMILL_FIELDS(name, id, enabled, schema, regions, version)

  // The index of the region that holds `row`.
  size_t region_of(std::string_view row) const;
  // Of the regions that have keys in `range`.
  std::vector<storage::RegionId> region_ids(const KeyRange& range = {}) const;

  // "table 'NAME'", for messages.
  std::string title() const;
  // Throws `conflict` if it is disabled.
  void check_enabled() const;
  // Throws `conflict` if it is enabled.
  void check_disabled() const;
  // Throws `conflict` if it has the most that a table may have.
  void check_room_for_regions() const;
  // Throws `conflict` if the column is declared to have another type.
  void check_type(const ColumnSelector& column, Type type) const;
};

// The ranges of a table that is cut at `splits`.
std::vector<KeyRange> split_ranges(std::vector<std::string> splits);

}  // namespace rowmill::catalog
