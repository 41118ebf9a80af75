#include "kernel/wire/socket.hpp"

#include <fmt/format.h>

#include <rowmill/error.hpp>

#include <atomic>

namespace rowmill::wire {

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::rcvhwm, 0);
  socket.set(zmq::sockopt::reconnect_ivl, 5);
  return socket;
}

zmq::socket_t watch_disconnects(zmq::context_t& context, zmq::socket_t& watched) {
  static std::atomic<uint64_t> watchers = 0;
  const std::string endpoint = fmt::format("inproc://disconnects-{}", ++watchers);
  if (zmq_socket_monitor(watched.handle(), endpoint.c_str(), ZMQ_EVENT_DISCONNECTED) != 0) {
    throw Error::from_errno("cannot watch a socket");
  }
  zmq::socket_t events = make_socket(context, zmq::socket_type::pair);
  events.connect(endpoint);
  return events;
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
