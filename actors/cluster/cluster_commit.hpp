#pragma once

#include "actors/cluster/cluster.hpp"

namespace rowmill::cluster {

// Carries out a commit that has begun: copies its files to the replicas, has each region log that it is
// prepared, and decides with one transaction, which ends the commit and takes its tables to their next
// version. The primaries attach when they see that. Unless it throws `uncertain`, a throw means that nothing
// was decided.
void carry_out_commit(Cluster& cluster, const catalog::Commit& commit);

}  // namespace rowmill::cluster
