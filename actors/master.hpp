#pragma once

#include <functional>

#include "actors/requests.hpp"

namespace rowmill::actors {

struct PeerLost : Local {
  wire::Peer peer;
};

// The daemon's front desk. It takes the Arrivals of clients, keeps their sessions, and routes each request to
// a region, a reader, a job or an errand. At a Stop, or when an on-demand daemon is no longer needed, it
// calls `ending`, stops its jobs, and quits with all its actors.
caf::actor spawn_master(caf::actor_system& system, const Node& node, std::function<void()> ending);

}  // namespace rowmill::actors
