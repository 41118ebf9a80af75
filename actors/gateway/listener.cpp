#include "actors/gateway/listener.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>
#include <rowmill/types.hpp>

#include <cstring>
#include <memory>
#include <thread>

#include "actors/gateway/network.hpp"

namespace rowmill::actors {
namespace {

// The gateway of a daemon that was just killed holds the port for a moment longer.
constexpr int bind_attempts = 20;
constexpr std::chrono::milliseconds bind_interval{25};

// A name with both kinds of address, such as localhost, gives its IPv4 one, which more clients try.
SocketAddress resolve(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string host(text.substr(0, colon));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const int64_t port = parse_number<int64_t>(text.substr(colon + 1)).value_or(-1);
  if (colon == std::string_view::npos || host.empty() || port < 0 || port > UINT16_MAX ||
      (!bracketed && host.find(':') != std::string::npos)) {
    throw Error(ErrorCode::invalid, "write the address as HOST:PORT, such as 127.0.0.1:9090 or [::1]:9090");
  }

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int failure = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &list))
    throw Error(ErrorCode::invalid, fmt::format("cannot find the host: {}", ::gai_strerror(failure)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, ::freeaddrinfo);
  const addrinfo* chosen = list;
  for (const addrinfo* next = list; next != nullptr && chosen->ai_family != AF_INET; next = next->ai_next) {
    if (next->ai_family == AF_INET) chosen = next;
  }
  SocketAddress address{.size = chosen->ai_addrlen};
  std::memcpy(&address.storage, chosen->ai_addr, address.size);
  return address;
}

Descriptor listen_at(const SocketAddress& address) {
  Descriptor socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) throw Error::from_errno("cannot make a socket");
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  for (int attempt = 0; attempt < bind_attempts; ++attempt) {
    if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address.storage), address.size) == 0) {
      if (::listen(socket.get(), SOMAXCONN) != 0) throw Error::from_errno("cannot listen there");
      return socket;
    }
    if (errno != EADDRINUSE) throw Error::from_errno("cannot listen there");
    std::this_thread::sleep_for(bind_interval);
  }
  throw Error(ErrorCode::conflict, "the port is in use; stop the program that has it, or choose another");
}

}  // namespace

Descriptor listen_for(std::string_view name, const GatewayConfig& gateway) {
  return with_context(fmt::format("cannot serve {} at {}", name, quote(gateway.address)), [&] {
    for (const std::string& network : gateway.allowed) std::ignore = Network(network);
    const SocketAddress address = resolve(gateway.address);
    if (gateway.allowed.empty() && !address.is_loopback()) {
      throw Error(ErrorCode::invalid,
                  fmt::format("it has no authentication, and that is not a loopback address; name the "
                              "networks that may use every table, as in --{}-allow 10.0.0.0/8",
                              name));
    }
    return listen_at(address);
  });
}

}  // namespace rowmill::actors
