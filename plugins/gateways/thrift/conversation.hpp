#pragma once

#include "kernel/base/descriptor.hpp"
#include "plugins/gateways/thrift/gateway.hpp"

namespace rowmill::thrift {

// Answers one connection's calls, in order, until it ends. Throws if it had to be ended for bad input.
void converse(Gateway& gateway, Descriptor socket);

}  // namespace rowmill::thrift
