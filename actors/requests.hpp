// The messages that the master and the daemon's other actors share.
#pragma once

#include "actors/actor.hpp"
#include "actors/daemon/node.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::actors {

// A client's request, with the way to answer it.
template <class Message>
struct Asked : Local {
  Message request;
  Reply reply;
};

// Ends a reader or a job. A job reports `reason` as its error.
struct Stop : Local {
  std::string reason;
};

}  // namespace rowmill::actors
