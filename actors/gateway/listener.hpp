#pragma once

#include <string_view>

#include "kernel/base/descriptor.hpp"
#include "kernel/config/config.hpp"

namespace rowmill::actors {

// A socket that listens at the gateway's address. Throws if the address or an allowed network is bad, if the
// port is in use, or if the address is not loopback and no network is allowed.
Descriptor listen_for(std::string_view name, const GatewayConfig& gateway);

}  // namespace rowmill::actors
