// The requests about tables, snapshots, plugins and the node itself.
#pragma once

#include "actors/daemon/node.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::actors {

// Verifies this node's files. Returns a line for each bad one.
std::vector<std::string> check_files(storage::Store& store, const catalog::Snapshots& snapshots);

// Answers a request that needs nothing but memory. Returns false if `frame` is not one.
bool inform(const Node& node, const wire::Frame& frame, const Reply& reply);

// Does what `frame` asks, which may take long, and answers it. Throws `invalid` if it is no such request.
void administer(const Node& node, const wire::Frame& frame, const Reply& reply);

}  // namespace rowmill::actors
