#pragma once

#include <filesystem>
#include <future>
#include <string>
#include <thread>

#include "actors/gateway/order.hpp"
#include "kernel/base/descriptor.hpp"
#include "kernel/config/config.hpp"
#include "kernel/loader/plugin_index.hpp"

namespace rowmill::actors {

// Keeps a gateway's host process running for as long as it exists itself. It holds the listening socket, so
// clients that connect during a restart only wait.
class GatewaySupervisor {
 public:
  // Returns once the gateway accepts connections, or throws the reason why it does not.
  GatewaySupervisor(const std::string& name, const GatewayConfig& config, Descriptor listener,
                    const std::filesystem::path& store, loader::PluginIndex& plugins);

 private:
  void supervise(const std::stop_token& stop);

  GatewayOrder order_;
  Descriptor listener_;
  std::promise<void> started_;
  std::jthread thread_;  // launches every host, which the kernel kills when this thread ends
};

}  // namespace rowmill::actors
