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

struct AwaitsTurn : Local {
  uint32_t number = 0;
};

// Collects its pieces from every partitioner, and tells the worker that it AwaitsTurn. At a Continue it
// reduces them into its own files, and sends the worker Finished.
caf::actor spawn_reducer(caf::actor_system& system, Crew crew, uint32_t number);

}  // namespace rowmill::actors
