// Actors for reads that may take long. Each has a thread of its own, so that it holds up no region.
#pragma once

#include "actors/region.hpp"

namespace rowmill::actors {

// For the master, after a scan's last page or its failure.
struct ScanEnded : Local {
  wire::Peer peer;
  uint64_t scanner = 0;
};

// Answers the scan with its first page, and each Asked<NextPage> with another. It ends at a Stop.
caf::actor spawn_reader(caf::actor_system& system, uint64_t scanner, LongScan scan, caf::actor master);

caf::actor spawn_counter(caf::actor_system& system, const Node& node, Asked<wire::CountRows> asked);

}  // namespace rowmill::actors
