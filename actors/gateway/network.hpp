#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rowmill::actors {

// An IP address and a port.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  // Each throws if the socket has none.
  static SocketAddress local(int socket);
  static SocketAddress peer(int socket);

  bool is_loopback() const;
  // 127.0.0.1:9090 or [::1]:9090
  std::string text() const;
};

// IPv4 networks hold IPv4 addresses only, also those that an IPv6 socket shows as ::ffff:10.0.0.1.
class Network {
 public:
  // "10.0.0.0/8", "fd00::/8" or one address. Throws `invalid`.
  explicit Network(std::string_view text);

  bool contains(const SocketAddress& address) const;

 private:
  std::array<uint8_t, 16> bytes_{};
  size_t prefix_bits_ = 0;
};

}  // namespace rowmill::actors
