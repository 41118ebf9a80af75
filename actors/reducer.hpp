#pragma once

#include "actors/job_messages.hpp"
#include "actors/stage.hpp"

namespace rowmill::actors {

struct Inbound : Local {
  Delivery delivery;
  std::optional<wire::Peer> sender;  // nothing: a lane of this worker
};

// For the worker to return to the sender of an Inbound.
struct Accepted : Local {
  Receipt receipt;
  std::optional<wire::Peer> sender;
};

// Collects its slices from every partitioner. Then it sorts and reduces them one by one into its own files,
// and sends the worker Reduced.
caf::actor spawn_reducer(caf::actor_system& system, Crew crew, uint32_t number);

}  // namespace rowmill::actors
