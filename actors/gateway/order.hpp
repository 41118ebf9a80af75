// What the daemon hands to a gateway's host, rowmill-gateway.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/loader/plugin.hpp"

namespace rowmill::actors {

inline constexpr int gateway_order_descriptor = 3;  // a file with the packed GatewayOrder
// A pipe, to which the host writes once: `gateway_ready`, or why it cannot start.
inline constexpr int gateway_report_descriptor = 4;
inline constexpr int gateway_listener_descriptor = 5;

inline constexpr std::string_view gateway_ready = "ready";

struct GatewayOrder {
  std::string name;
  loader::PluginFile plugin;
  std::string store;
  std::vector<std::string> allowed;  // empty: anyone, which is only ever so on loopback
  std::map<std::string, std::string> settings;
  int64_t daemon = 0;  // its pid
  ROWMILL_FIELDS(name, plugin, store, allowed, settings, daemon)
};

}  // namespace rowmill::actors
