// The master's work that waits for the disk. Each of these actors has a thread of its own.
#pragma once

#include "actors/requests.hpp"

namespace rowmill::actors {

// Looks after the node until a Stop: gets ready for the next job at each JobEnded, splits regions that have
// outgrown their size, settles the catalog, and saves the history at a JobBegan too.
caf::actor spawn_steward(caf::actor_system& system, const Node& node);

// Does one request through administration.hpp, and ends.
caf::actor spawn_errand(caf::actor_system& system, const Node& node, Asked<wire::Frame> asked);

}  // namespace rowmill::actors
