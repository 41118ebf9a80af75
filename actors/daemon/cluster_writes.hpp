// Answering a client's write in a cluster.
#pragma once

#include "actors/catalog/table.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::cluster {
class Cluster;
}

namespace rowmill::actors {

// Each throws, having sent nothing, unless every row fits the table. There is at least one.
void pass_on(cluster::Cluster& cluster, const catalog::Table& table, RequestId id,
             std::vector<RowMutations> rows, const Reply& reply);
void pass_on(cluster::Cluster& cluster, const catalog::Table& table, RequestId id,
             std::vector<RowOperation> operations, const Reply& reply);

}  // namespace rowmill::actors
