#pragma once

#include "actors/stage.hpp"

namespace rowmill::actors {

// Runs the job's map over each batch. In a job without reducers it has no combiner: it writes the output
// itself, and sends the worker Finished.
caf::actor spawn_mapper(caf::actor_system& system, Crew crew, caf::actor combiner);

}  // namespace rowmill::actors
