#pragma once

#include "actors/daemon/node.hpp"

namespace rowmill::actors {

// Answers the messages of file_messages.hpp, and a snapshot's export or import for a client over TCP. Returns
// false for any other. It waits.
bool transfer_files(const Node& node, const wire::Frame& frame, const Reply& reply);

}  // namespace rowmill::actors
