// What takes every node's help: sizes, flushes and checks. Each call but the first waits.
#pragma once

#include <span>

#include "actors/daemon/pager.hpp"

namespace rowmill::cluster {

class Cluster;
struct View;

// Lets other nodes ask this one. Call it before the cluster starts. `check` verifies this node's files.
void serve_surveys(Cluster& cluster, std::function<std::vector<std::string>()> check);

// The sizes are the primary's, or else another in-sync replica's, and 0 if none answers.
std::vector<wire::TableInfo> describe_tables(Cluster& cluster, const View& view,
                                             std::span<const catalog::TablePtr> tables);

// Flushes or compacts each in-sync replica on a node that is up.
void flush_table(Cluster& cluster, std::string_view name, bool compact, const actors::Progress& progress);

// The faults on every node, each with its address. If it finds none but could not ask a node that has
// replicas, it throws.
std::vector<std::string> check_nodes(Cluster& cluster);

}  // namespace rowmill::cluster
