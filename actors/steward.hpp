#pragma once

#include "actors/requests.hpp"

namespace rowmill::actors {

// Does the master's work that waits for the disk, on a thread of its own: it answers Asked<Frame> through
// administration.hpp, gets ready for the next job at each JobEnded, and retries stalled commits.
caf::actor spawn_steward(caf::actor_system& system, const Node& node);

}  // namespace rowmill::actors
