// The state of a cluster's nodes, for its operator. Both calls wait.
#pragma once

#include "kernel/wire/cluster_messages.hpp"

namespace rowmill::cluster {

class Cluster;

// It goes by who answers now, not by leases alone, and has each primary show that it serves.
wire::ClusterStatus cluster_status(Cluster& cluster);

void set_draining(Cluster& cluster, const wire::DrainNode& request);

}  // namespace rowmill::cluster
