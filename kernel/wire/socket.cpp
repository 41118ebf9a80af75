#include "kernel/wire/socket.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <rowmill/error.hpp>

#include <array>
#include <atomic>
#include <climits>
#include <cstring>

namespace rowmill::wire {
namespace {

constexpr int connect_milliseconds = 3000;
constexpr int handshake_milliseconds = 10'000;
constexpr int keepalive_seconds = 10;
constexpr int keepalive_tries = 3;
constexpr int ending_events = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED;

zmq::socket_t watch(zmq::context_t& context, zmq::socket_t& watched, int kinds) {
  static std::atomic<uint64_t> watchers = 0;
  const std::string endpoint = fmt::format("inproc://events-{}", ++watchers);
  if (zmq_socket_monitor(watched.handle(), endpoint.c_str(), kinds) != 0) {
    throw Error::from_errno("cannot watch a socket");
  }
  zmq::socket_t events = make_socket(context, zmq::socket_type::pair);
  events.connect(endpoint);
  return events;
}

void prepare_for_tcp(zmq::socket_t& socket, const std::string& endpoint) {
  socket.set(zmq::sockopt::ipv6, endpoint.starts_with("tcp://["));
  socket.set(zmq::sockopt::handshake_ivl, handshake_milliseconds);
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, keepalive_seconds);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, keepalive_seconds);
  socket.set(zmq::sockopt::tcp_keepalive_cnt, keepalive_tries);
}

// ZeroMQ resolves a host's name when it connects, but not when it binds.
std::string with_numeric_host(const std::string& endpoint) {
  constexpr size_t start = std::string_view("tcp://").size();
  const size_t colon = endpoint.rfind(':');
  if (!endpoint.starts_with("tcp://") || colon < start)
    throw Error(ErrorCode::invalid, "it is not tcp://HOST:PORT");
  const std::string host = endpoint.substr(start, colon - start);
  if (host == "*" || host.starts_with('[')) return endpoint;
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = ::getaddrinfo(host.c_str(), nullptr, &wanted, &found); failure != 0)
    throw Error(ErrorCode::invalid, ::gai_strerror(failure));
  std::array<char, NI_MAXHOST> number{};
  ::getnameinfo(found->ai_addr, found->ai_addrlen, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  ::freeaddrinfo(found);
  return fmt::format("tcp://{}{}", number.data(), endpoint.substr(colon));
}

}  // namespace

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::rcvhwm, 0);
  socket.set(zmq::sockopt::reconnect_ivl, 5);
  return socket;
}

zmq::socket_t watch_disconnects(zmq::context_t& context, zmq::socket_t& watched) {
  return watch(context, watched, ZMQ_EVENT_DISCONNECTED);
}

void stop_watching(zmq::socket_t& watched) {
  if (watched) zmq_socket_monitor(watched.handle(), nullptr, 0);
}

std::string listen_with_curve(zmq::socket_t& socket, const std::string& endpoint, const KeyPair& own) {
  prepare_for_tcp(socket, endpoint);
  socket.set(zmq::sockopt::zap_domain, "rowmill");
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, own.secret_key);
  socket.bind(with_numeric_host(endpoint));
  return socket.get(zmq::sockopt::last_endpoint);
}

zmq::socket_t dial_with_curve(zmq::context_t& context, zmq::socket_t& socket, const std::string& endpoint,
                              const Keys& keys) {
  prepare_for_tcp(socket, endpoint);
  socket.set(zmq::sockopt::curve_serverkey, keys.server_key);
  socket.set(zmq::sockopt::curve_publickey, keys.own.public_key);
  socket.set(zmq::sockopt::curve_secretkey, keys.own.secret_key);
  socket.set(zmq::sockopt::connect_timeout, connect_milliseconds);
  // With reconnection off, ZeroMQ would not report a name that it cannot resolve.
  socket.set(zmq::sockopt::reconnect_ivl, INT_MAX / 2);
  zmq::socket_t events = watch(
      context, socket,
      ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ending_events);
  with_context("cannot connect to " + endpoint, [&] { socket.connect(endpoint); });
  return events;
}

bool read_ending(zmq::socket_t& events, Ending& ending) {
  for (zmq::message_t part; events.recv(part, zmq::recv_flags::dontwait);) {
    if (!part.more()) continue;  // the address, which follows its event
    uint16_t event = 0;
    std::memcpy(&event, part.data(), sizeof event);
    if (event == ZMQ_EVENT_CONNECTED) ending = Ending::unanswered;
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) ending = Ending::broken;
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) ending = Ending::denied;
    if ((event & ending_events) != 0) return true;
  }
  return false;
}

zmq::message_t to_zmq(Buffer bytes) {
  auto owned = std::make_unique<Buffer>(std::move(bytes));
  zmq::message_t message(
      owned->data(), owned->size(), [](void* /*data*/, void* buffer) { delete static_cast<Buffer*>(buffer); },
      owned.get());
  std::ignore = owned.release();
  return message;
}

SharedBytes from_zmq(zmq::message_t message) {
  const auto owned = std::make_shared<zmq::message_t>(std::move(message));
  return {owned->to_string_view(), owned};
}

}  // namespace rowmill::wire
