// Which nodes should hold and lead each region.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "actors/cluster/view.hpp"

namespace rowmill::cluster {

// For the regions of a new table. Throws `unavailable` if no node takes work.
std::vector<storage::ReplicaSet> place_new_regions(const View& view, size_t count);

// The next change of each region that needs one: a primary in place of one that is down, a replica in place
// of one that is lost or draining, and, once nothing is being copied, steps towards balance. The nodes in
// `lost` have been down for too long to wait for.
std::map<RegionId, storage::ReplicaSet> plan_changes(const View& view, const std::set<NodeId>& lost);

}  // namespace rowmill::cluster
