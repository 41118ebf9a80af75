#pragma once

#include "actors/requests.hpp"

namespace rowmill::actors {

struct JobStart;

struct JobBegan : Local {};

// For the master, once a job has ended and cleared up.
struct JobEnded : Local {
  uint64_t id = 0;
  storage::CommitId commit = 0;
};

// Supervises one job and its workers on a thread of its own. A Stop kills the job.
caf::actor spawn_job(caf::actor_system& system, const Node& node, JobStart start, caf::actor master);

}  // namespace rowmill::actors
