// A gateway is a function that serves connections until its process is killed:
//
//   void serve(const rowmill::GatewayHost& host) {
//     host.ready();
//     while (true) answer(host.accept());
//   }
//   ROWMILL_GATEWAY("echo", serve)
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <rowmill/gateway_abi.h>
#include <rowmill/plugin.hpp>

#include <chrono>
#include <thread>

namespace rowmill {

// Any thread may use it.
class GatewayHost {
 public:
  explicit GatewayHost(const rowmill_gateway_host& host) : host_(&host) {}

  std::string_view store_folder() const { return view(host_->store); }
  std::optional<std::string_view> setting(std::string_view name) const {
    return detail::find_value({host_->settings, host_->setting_count}, name);
  }
  void ready() const { host_->ready(host_->self); }
  void warn(std::string_view line) const { host_->warn(host_->self, to_abi(line)); }

  // Waits for a connection from an allowed network. The caller closes the socket.
  int accept() const {
    while (true) {
      const int socket = ::accept4(host_->listener, nullptr, nullptr, SOCK_CLOEXEC);
      if (socket < 0) {
        warn(Error::from_errno("cannot accept a connection").what());
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      } else if (host_->admits(host_->self, socket) != 0) {
        return socket;
      } else {
        ::close(socket);
      }
    }
  }

 private:
  const rowmill_gateway_host* host_;
};

namespace detail {

template <void (*Serve)(const GatewayHost&)>
void serve_gateway(const rowmill_gateway_host* host) noexcept {
  try {
    Serve(GatewayHost(*host));
  } catch (const std::exception& failure) {
    host->fail(host->self, to_abi(failure.what()));
  }
}

}  // namespace detail
}  // namespace rowmill

// At most one in a library.
#define ROWMILL_GATEWAY(name, serve)                                                      \
  extern "C" __attribute__((visibility("default")))                                       \
  const rowmill_gateway rowmill_plugin_gateway = {rowmill::detail::serve_gateway<serve>}; \
  __attribute__((used, retain, section(".rowmill"),                                       \
                 aligned(64))) static const rowmill_label rowmill_label_gateway = {       \
      ROWMILL_GATEWAY_ABI_VERSION, ROWMILL_GATEWAY_PLUGIN, name, "rowmill_plugin_gateway"};
