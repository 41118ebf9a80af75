// How a store's folder becomes a node of one cluster, for good.
#pragma once

#include <filesystem>
#include <string_view>

#include "actors/cluster/mirror.hpp"
#include "storage/store.hpp"

namespace rowmill::cluster {

// Its value is random, and tells this cluster from any other that an etcd may hold.
inline constexpr std::string_view cluster_key = "cluster";

bool belongs_to_a_cluster(const std::filesystem::path& folder);

// The node that `folder` is, or now becomes. The tables of a store on one machine become those of the
// cluster, which must never have had any. Throws if the folder or the key does not fit what etcd holds.
NodeId enrol(const std::filesystem::path& folder, storage::Store& store, Etcd& etcd,
             const std::string& public_key);

}  // namespace rowmill::cluster
