#include "actors/gateway/network.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>
#include <rowmill/types.hpp>

#include <algorithm>
#include <cstring>

namespace rowmill::actors {
namespace {

// An IPv6 address, or an IPv4 one after `ipv4_prefix`.
using Bytes = std::array<uint8_t, 16>;

constexpr Bytes ipv4_prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
constexpr size_t ipv4_offset = 12;

Bytes first_bits(Bytes bytes, size_t count) {
  for (size_t bit = count; bit < 8 * bytes.size(); ++bit)
    bytes[bit / 8] &= static_cast<uint8_t>(~(0x80U >> (bit % 8)));
  return bytes;
}

bool is_ipv4(const Bytes& bytes) { return first_bits(bytes, 8 * ipv4_offset) == ipv4_prefix; }

Bytes bytes_of(const SocketAddress& address) {
  Bytes bytes = ipv4_prefix;
  const auto* raw = reinterpret_cast<const char*>(&address.storage);
  if (address.storage.ss_family == AF_INET) {
    std::memcpy(&bytes[ipv4_offset], raw + offsetof(sockaddr_in, sin_addr), sizeof(in_addr));
  } else {
    std::memcpy(bytes.data(), raw + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr));
  }
  return bytes;
}

SocketAddress ask(int (*query)(int, sockaddr*, socklen_t*), int socket) {
  SocketAddress address;
  if (query(socket, reinterpret_cast<sockaddr*>(&address.storage), &address.size) != 0)
    throw Error::from_errno("cannot tell a socket's address");
  return address;
}

}  // namespace

SocketAddress SocketAddress::local(int socket) { return ask(::getsockname, socket); }
SocketAddress SocketAddress::peer(int socket) { return ask(::getpeername, socket); }

bool SocketAddress::is_loopback() const {
  return Network("127.0.0.0/8").contains(*this) || Network("::1").contains(*this);
}

std::string SocketAddress::text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(reinterpret_cast<const sockaddr*>(&storage), size, host.data(), host.size(), port.data(),
                port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET ? fmt::format("{}:{}", host.data(), port.data())
                                      : fmt::format("[{}]:{}", host.data(), port.data());
}

Network::Network(std::string_view text) : bytes_(ipv4_prefix) {
  const size_t slash = text.find('/');
  const std::string address(text.substr(0, slash));
  const size_t offset = address.find(':') == std::string::npos ? ipv4_offset : 0;
  const auto most = static_cast<int64_t>(8 * (bytes_.size() - offset));
  const int64_t bits =
      slash == std::string_view::npos ? most : parse_number<int64_t>(text.substr(slash + 1)).value_or(-1);
  if (::inet_pton(offset == 0 ? AF_INET6 : AF_INET, address.c_str(), &bytes_[offset]) != 1 || bits < 0 ||
      bits > most) {
    throw Error(ErrorCode::invalid,
                quote(text) + " is not a network; write 10.0.0.0/8, fd00::/8 or one address, in numbers");
  }
  prefix_bits_ = 8 * offset + static_cast<size_t>(bits);
  // 10.1.2.3/3 is more likely a slip for /32 than a wish to admit an eighth of the internet.
  if (first_bits(bytes_, prefix_bits_) != bytes_) {
    throw Error(ErrorCode::invalid, fmt::format("{} is not a network: the address has bits set after the "
                                                "first {}; clear them, or name the address alone",
                                                quote(text), bits));
  }
}

bool Network::contains(const SocketAddress& address) const {
  const Bytes bytes = bytes_of(address);
  return is_ipv4(bytes) == is_ipv4(bytes_) && first_bits(bytes, prefix_bits_) == bytes_;
}

}  // namespace rowmill::actors
