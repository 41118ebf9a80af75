// Many small changes of the coordinator's, in few transactions.
#pragma once

#include <span>

#include "actors/cluster/mirror.hpp"

namespace rowmill::cluster {

struct Swap {
  Coordinator::Entries expected;
  Coordinator::Entries changes;

  // Of one key, from what `view` has to `value`.
  static Swap of(const View& view, const std::string& key, std::optional<std::string> value);
  static Swap of(const View& view, RegionId region, const storage::ReplicaSet& set);

  bool fits(const View& view) const;
};

// Makes each swap whose expected values hold, and leaves out the others.
void swap_each(Mirror& mirror, std::span<const Swap> swaps);

// Returns the first of `count` region ids that nothing has had.
RegionId take_region_ids(Mirror& mirror, size_t count);

// The value of `next_region_key`.
struct NextRegion {
  RegionId id = 1;
  ROWMILL_FIELDS(id)
};
inline constexpr std::string_view next_region_key = "next-region";

}  // namespace rowmill::cluster
