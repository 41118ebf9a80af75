#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "kernel/wire/frame.hpp"
#include "kernel/wire/socket.hpp"

namespace rowmill::client {

// The socket to one daemon.
class Link {
 public:
  // To a store on this machine. ZeroMQ dials until something listens.
  Link(zmq::context_t& context, const std::string& endpoint);
  // One connection over TCP.
  Link(zmq::context_t& context, const std::string& address, const wire::Keys& keys);
  Link(const Link&) = delete;
  ~Link() { wire::stop_watching(socket_); }

  void send(zmq::message_t message);
  template <class Message>
  void send(uint64_t id, const Message& message) {
    send(wire::to_zmq(wire::encode(id, message)));
  }
  std::optional<wire::Frame> receive();

  // Until a message, a disconnect, a signal or the timeout.
  void sleep(long timeout_milliseconds);
  static void sleep(std::span<Link* const> links, long timeout_milliseconds);

  // As of the last sleep.
  bool lost() const { return lost_; }
  // Of one over TCP.
  wire::Ending ending() const { return ending_; }
  void abandon() { lost_ = true; }

  // For a caller that is waiting for answers, and has found none. It probes a daemon that has been quiet for
  // a second, and returns true once that has gone unanswered for `patience`.
  bool is_silent(std::chrono::milliseconds patience);

 private:
  using Clock = std::chrono::steady_clock;

  zmq::socket_t socket_;
  zmq::socket_t events_;
  wire::Ending ending_ = wire::Ending::unreached;
  bool lost_ = false;
  std::optional<Clock::time_point> quiet_since_;
  bool has_probed_ = false;
};

}  // namespace rowmill::client
