#pragma once

#include "actors/stage.hpp"

namespace rowmill::actors {

// Takes the worker's tasks one by one and reads them, from a snapshot or through a format, as fast as the
// mapper grants credit.
caf::actor spawn_scanner(caf::actor_system& system, Crew crew, caf::actor mapper);

}  // namespace rowmill::actors
