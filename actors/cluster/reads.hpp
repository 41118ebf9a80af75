// Reading a table wherever its regions are.
#pragma once

#include <span>
#include <vector>

#include "actors/catalog/catalog.hpp"

namespace rowmill::cluster {

class Cluster;

// As the Catalog's members of those names. Both wait, and work on drafts too.
bool has_rows(Cluster& cluster, const catalog::Table& table);
std::vector<catalog::SnapshotPtr> gather_snapshots(Cluster& cluster,
                                                   std::span<const catalog::Catalog::Rows> wanted);

}  // namespace rowmill::cluster
