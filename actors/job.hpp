#pragma once

#include "actors/requests.hpp"

namespace rowmill::actors {

// For the master, once a job has ended and cleared up.
struct JobEnded : Local {
  uint64_t id = 0;
};

// Supervises one job and its workers on a thread of its own, and keeps the client and the history informed.
// `status` is from JobHistory::open. A Stop kills the job.
caf::actor spawn_job(caf::actor_system& system, const Node& node, Asked<wire::RunJob> asked,
                     wire::JobStatus status, caf::actor master);

}  // namespace rowmill::actors
