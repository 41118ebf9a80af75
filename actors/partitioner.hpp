#pragma once

#include "actors/stage.hpp"

namespace rowmill::actors {

// Keeps its lane's output and sends the worker a sample of it as Mapped. Given the Shuffle, it cuts the
// output into slices and hands the worker a Delivery for each piece, as each reducer's Receipts allow.
caf::actor spawn_partitioner(caf::actor_system& system, Crew crew, uint32_t lane);

}  // namespace rowmill::actors
