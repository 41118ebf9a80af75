// The requests about tables, plugins and the node itself. Each may wait for the disk.
#pragma once

#include "actors/daemon/node.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::actors {

// Does what `frame` asks and answers it. Throws `invalid` if it is no such request.
void administer(const Node& node, const wire::Frame& frame, const Reply& reply);

}  // namespace rowmill::actors
