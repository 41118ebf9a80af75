// The Thrift gateway: a thread for each connection.
#include <fmt/format.h>

#include <rowmill/gateway.hpp>

#include <thread>

#include "plugins/gateways/thrift/conversation.hpp"

namespace rowmill::thrift {
namespace {

Limits limits_of(const GatewayHost& host) {
  Limits limits;
  for (const auto& [name, limit] : {std::pair{"max-message", &limits.message_bytes},
                                    {"max-connections", &limits.connections},
                                    {"max-scanners", &limits.scanners}}) {
    if (const auto text = host.setting(name)) *limit = std::stoull(std::string(*text));
  }
  return limits;
}

[[noreturn]] void serve(const GatewayHost& host) {
  Gateway gateway(host.store_folder(), limits_of(host));
  Quota connections(gateway.limits().connections);
  const auto attend = [&](Descriptor socket, const Quota::Share& /*place*/) {
    try {
      converse(gateway, std::move(socket));
    } catch (const std::exception& failure) {
      host.warn(fmt::format("closed a connection: {}", failure.what()));
    }
  };
  host.ready();
  while (true) {
    Descriptor socket(host.accept());
    try {
      Quota::Share place = connections.take();
      if (!place) throw Error(ErrorCode::unavailable, "as many are open as thrift-max-connections allows");
      std::thread(attend, std::move(socket), std::move(place)).detach();
    } catch (const std::exception& failure) {
      host.warn(fmt::format("turned a connection away: {}", failure.what()));
    }
  }
}

}  // namespace
}  // namespace rowmill::thrift

ROWMILL_GATEWAY("thrift", rowmill::thrift::serve)
