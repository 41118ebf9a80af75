#include "client/library/connection.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <unordered_map>

#include "kernel/wire/socket.hpp"

namespace rowmill::client {
namespace {

bool is_progress(const wire::Frame& frame) {
  return frame.is<wire::WorkProgress>() ||
         (frame.is<wire::JobStatus>() && !frame.as<wire::JobStatus>().ended());
}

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

class Connection::State {
 public:
  explicit State(const std::string& endpoint)
      : socket_(wire::make_socket(context_, zmq::socket_type::dealer)),
        disconnects_(wire::watch_disconnects(context_, socket_)) {
    despite_signals([&] { socket_.connect(endpoint); });
  }

  // ZeroMQ's thread would block on an event that nothing is left to read.
  ~State() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

  void transmit(uint64_t id, Buffer bytes, ProgressHandler progress) {
    if (bytes.size() > wire::max_request_bytes) {
      throw Error(ErrorCode::invalid,
                  fmt::format("a request of {} bytes is over the limit of {}; send it in smaller parts",
                              bytes.size(), wire::max_request_bytes));
    }
    require_daemon();
    zmq::message_t message = wire::to_zmq(std::move(bytes));
    despite_signals([&] { return socket_.send(message, zmq::send_flags::none); });
    requests_[id].progress = std::move(progress);
  }

  wire::Frame await(uint64_t id, const WhileWaiting& meanwhile) {
    if (!requests_.contains(id)) throw Error(ErrorCode::invalid, "the reply has been taken already");
    const Request& request = requests_[id];
    while (!request.reply) {
      if (!receive()) {
        // Only now, so that what the daemon sent before it went is still delivered.
        require_daemon();
        sleep(meanwhile.run ? meanwhile.interval.count() : -1);
        receive();
      }
      if (!request.reply && meanwhile.run) meanwhile.run();
    }
    wire::Frame reply = std::move(*requests_.extract(id).mapped().reply);
    if (!reply.is<wire::Failure>()) return reply;
    const auto failure = reply.as<wire::Failure>();
    throw Error(failure.code, failure.message);
  }

  void forget(uint64_t id) { requests_.erase(id); }

  bool lost() {
    sleep(0);
    return disconnected_;
  }

 private:
  struct Request {
    ProgressHandler progress;
    std::optional<wire::Frame> reply;
  };

  void require_daemon() const {
    if (!disconnected_) return;
    throw Error(ErrorCode::unavailable,
                "the daemon went away before it answered, so the request may or may not have taken effect; "
                "see its log (daemon.log in the store's folder, or the output of serve) and try again");
  }

  // Until a message, a disconnect, a signal or the timeout.
  void sleep(long timeout_milliseconds) {
    std::array<zmq_pollitem_t, 2> items{{{.socket = socket_.handle(), .events = ZMQ_POLLIN},
                                         {.socket = disconnects_.handle(), .events = ZMQ_POLLIN}}};
    if (zmq_poll(items.data(), items.size(), timeout_milliseconds) < 0 && errno != EINTR) {
      throw Error::from_errno("cannot wait for the daemon");
    }
    if (items[1].revents != 0) disconnected_ = true;
  }

  // Hands one message, if there is one, to the request that it belongs to.
  bool receive() {
    zmq::message_t message;
    if (!despite_signals([&] { return socket_.recv(message, zmq::recv_flags::dontwait); })) return false;
    wire::Frame frame(wire::from_zmq(std::move(message)));
    if (frame.id() == 0 && frame.is<wire::Failure>()) {
      // The daemon could not read a frame, and so cannot say whose it was.
      for (auto& [id, request] : requests_) {
        if (!request.reply) request.reply = frame;
      }
    } else if (const auto found = requests_.find(frame.id()); found != requests_.end()) {
      Request& request = found->second;
      if (!is_progress(frame)) {
        request.reply = std::move(frame);
      } else if (request.progress) {
        request.progress(frame);
      }
    }
    return true;
  }

  zmq::context_t context_;
  zmq::socket_t socket_;
  zmq::socket_t disconnects_;
  std::unordered_map<uint64_t, Request> requests_;
  bool disconnected_ = false;
};

Connection::Connection(const std::string& endpoint) : state_(std::make_unique<State>(endpoint)) {}
Connection::~Connection() = default;

bool Connection::lost() { return state_->lost(); }

void Connection::transmit(uint64_t id, Buffer bytes, ProgressHandler progress) {
  state_->transmit(id, std::move(bytes), std::move(progress));
}

wire::Frame Connection::await(uint64_t id, const WhileWaiting& meanwhile) {
  return state_->await(id, meanwhile);
}

void Connection::forget(uint64_t id) { state_->forget(id); }

}  // namespace rowmill::client
