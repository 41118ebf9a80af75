#pragma once

#include "actors/stage.hpp"

namespace rowmill::actors {

// Folds the values of equal keys. For a job without a combiner it passes the batches on as they are.
caf::actor spawn_combiner(caf::actor_system& system, Crew crew, caf::actor partitioner);

}  // namespace rowmill::actors
