#include "client/library/link.hpp"

#include <array>
#include <vector>

#include "kernel/wire/messages.hpp"

namespace rowmill::client {
namespace {

constexpr std::chrono::seconds quiet_before_probe{1};

// Repeats a call of ZeroMQ's that a signal cut short.
template <class Call>
auto despite_signals(const Call& call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw Error::from_errno("cannot talk to the daemon", error.num());
    }
  }
}

}  // namespace

Link::Link(zmq::context_t& context, const std::string& endpoint)
    : socket_(wire::make_socket(context, zmq::socket_type::dealer)),
      events_(wire::watch_disconnects(context, socket_)) {
  despite_signals([&] { socket_.connect(endpoint); });
}

Link::Link(zmq::context_t& context, const std::string& address, const wire::Keys& keys)
    : socket_(wire::make_socket(context, zmq::socket_type::dealer)),
      events_(wire::dial_with_curve(context, socket_, address, keys)) {}

// A socket that has been refused takes nothing more, which its events tell.
void Link::send(zmq::message_t message) {
  if (!lost_) despite_signals([&] { return socket_.send(message, zmq::send_flags::dontwait); });
}

std::optional<wire::Frame> Link::receive() {
  zmq::message_t message;
  if (!despite_signals([&] { return socket_.recv(message, zmq::recv_flags::dontwait); })) return {};
  quiet_since_.reset();
  has_probed_ = false;
  return wire::Frame(wire::from_zmq(std::move(message)));
}

void Link::sleep(long timeout_milliseconds) { sleep(std::array{this}, timeout_milliseconds); }

void Link::sleep(std::span<Link* const> links, long timeout_milliseconds) {
  std::vector<zmq_pollitem_t> items;
  items.reserve(2 * links.size());
  for (Link* link : links) {
    items.push_back({.socket = link->socket_.handle(), .events = ZMQ_POLLIN});
    items.push_back({.socket = link->events_.handle(), .events = ZMQ_POLLIN});
    if (link->lost_) timeout_milliseconds = 0;
  }
  if (zmq_poll(items.data(), static_cast<int>(items.size()), timeout_milliseconds) < 0 && errno != EINTR) {
    throw Error::from_errno("cannot wait for the daemon");
  }
  for (size_t index = 0; index < links.size(); ++index) {
    Link& link = *links[index];
    if (items[2 * index + 1].revents != 0 && !link.lost_)
      link.lost_ = despite_signals([&] { return wire::read_ending(link.events_, link.ending_); });
  }
}

bool Link::is_silent(std::chrono::milliseconds patience) {
  const Clock::time_point now = Clock::now();
  if (!quiet_since_) quiet_since_ = now;
  if (has_probed_) return now - *quiet_since_ >= patience;
  if (now - *quiet_since_ >= quiet_before_probe) {
    send(0, wire::Probe{});
    has_probed_ = true;
    quiet_since_ = now;
  }
  return false;
}

}  // namespace rowmill::client
