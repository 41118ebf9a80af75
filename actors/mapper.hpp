#pragma once

#include "actors/stage.hpp"

namespace rowmill::actors {

// Runs the job's map over each batch.
caf::actor spawn_mapper(caf::actor_system& system, Crew crew, caf::actor combiner);

}  // namespace rowmill::actors
