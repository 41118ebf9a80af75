#pragma once

#include "actors/requests.hpp"

namespace rowmill::actors {

struct JobBegan : Local {};

// For the master, once a job has ended and cleared up.
struct JobEnded : Local {
  uint64_t id = 0;
  storage::CommitId commit = 0;
};

// Supervises one job and its workers on a thread of its own, and keeps the history informed. `job` is from
// JobHistory::open. A Stop kills the job.
caf::actor spawn_job(caf::actor_system& system, const Node& node, wire::RunJob request, Reply asker,
                     JobRecord job, caf::actor master);

}  // namespace rowmill::actors
