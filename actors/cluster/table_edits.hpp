// The steps that the changes of a cluster's tables share.
#pragma once

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/swaps.hpp"

namespace rowmill::cluster {

// Its value is the id of the table of that name.
std::string name_key(std::string_view table);

// Takes the table from how `view` has it to the next version, which is `record`.
Swap next_version(const View& view, TableRecord record);

// Returns whether the swap was made. If etcd's answer is lost it finds out, or else throws `uncertain`.
bool decide(Cluster& cluster, const Swap& swap);

// Comes before a new schema or a commit: waits until every replica that could take over has caught up with
// the table.
void ready_table(Cluster& cluster, const View& view, const catalog::Table& table);

// After a decision: waits until it shows everywhere. A region that is out of service catches up before it
// serves.
void show_decision(Cluster& cluster, const std::vector<uint64_t>& tables);

}  // namespace rowmill::cluster
