#pragma once

#include "actors/actor.hpp"
#include "actors/worker/sentinel.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::actors {

struct Disconnected : Local {
  wire::Peer peer;
};

// The actor that speaks for a worker process. It does what the daemon's Arrivals ask (job_messages.hpp),
// starts the lanes and reducers, and carries the shuffle to reducers here or in other workers.
caf::actor spawn_worker(caf::actor_system& system, wire::Transport& transport,
                        const wire::StoreFolder& folder, wire::Peer daemon, Sentinel& sentinel);

}  // namespace rowmill::actors
