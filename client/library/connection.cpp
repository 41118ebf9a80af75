#include "client/library/connection.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "kernel/wire/socket.hpp"

namespace rowmill::client {
namespace {

// A request may be what ends each daemon.
constexpr int most_resends = 8;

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

// The way to one daemon.
class Link {
 public:
  Link(zmq::context_t& context, const std::string& endpoint)
      : socket_(wire::make_socket(context, zmq::socket_type::dealer)),
        disconnects_(wire::watch_disconnects(context, socket_)) {
    despite_signals([&] { socket_.connect(endpoint); });
  }

  // ZeroMQ's thread would block on an event that nothing is left to read.
  ~Link() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

  void send(zmq::message_t message) {
    if (!lost_) despite_signals([&] { return socket_.send(message, zmq::send_flags::none); });
  }

  std::optional<wire::Frame> receive() {
    zmq::message_t message;
    if (!despite_signals([&] { return socket_.recv(message, zmq::recv_flags::dontwait); })) return {};
    return wire::Frame(wire::from_zmq(std::move(message)));
  }

  // Until a message, a disconnect, a signal or the timeout.
  void sleep(long timeout_milliseconds) {
    std::array<zmq_pollitem_t, 2> items{{{.socket = socket_.handle(), .events = ZMQ_POLLIN},
                                         {.socket = disconnects_.handle(), .events = ZMQ_POLLIN}}};
    if (zmq_poll(items.data(), items.size(), timeout_milliseconds) < 0 && errno != EINTR) {
      throw Error::from_errno("cannot wait for the daemon");
    }
    if (items[1].revents != 0) lost_ = true;
  }

  // As of the last sleep.
  bool lost() const { return lost_; }
  void abandon() { lost_ = true; }

 private:
  zmq::socket_t socket_;
  zmq::socket_t disconnects_;
  bool lost_ = false;
};

}  // namespace

class Connection::State {
 public:
  State(std::string endpoint, std::function<void()> rejoin)
      : endpoint_(std::move(endpoint)), rejoin_(std::move(rejoin)) {
    redial();
  }

  void redial() { link_ = std::make_unique<Link>(context_, endpoint_); }
  uint64_t next_id() { return ++last_id_; }

  void transmit(uint64_t id, Buffer bytes, Recovery recovery, ProgressHandler progress) {
    if (bytes.size() > wire::max_request_bytes) {
      throw Error(ErrorCode::invalid,
                  fmt::format("a request of {} bytes is over the limit of {}; send it in smaller parts",
                              bytes.size(), wire::max_request_bytes));
    }
    if (recovery == Recovery::write) make_room_for_write(id);
    // What cannot be sent twice is not sent to a daemon that is known to have gone.
    if (!is_sent_again(recovery)) link_->sleep(0);
    if (link_->lost() && recovery != Recovery::session) recover();
    close_unwanted_scans();
    Request& request = unanswered_[id] = {recovery, wire::to_zmq(std::move(bytes)), std::move(progress)};
    send(request);
  }

  wire::Frame await(uint64_t id, const WhileWaiting& meanwhile) {
    while (unanswered_.contains(id)) {
      advance(id, meanwhile.run ? meanwhile.interval.count() : -1);
      if (meanwhile.run && unanswered_.contains(id)) meanwhile.run();
    }
    auto answer = answers_.extract(id);
    if (!answer) throw Error(ErrorCode::invalid, "the reply has been taken already");
    if (answer.mapped().failure) throw Error(*answer.mapped().failure);
    return std::move(*answer.mapped().reply);
  }

  bool answered(uint64_t id) {
    while (unanswered_.contains(id) && receive()) {
    }
    return !unanswered_.contains(id);
  }

  void forget(uint64_t id) {
    if (auto answer = answers_.extract(id)) {
      if (answer.mapped().reply) discard(std::move(*answer.mapped().reply));
    } else if (const auto found = unanswered_.find(id); found != unanswered_.end()) {
      // A write is still retried, so that those after it never apply without it.
      found->second.wanted = false;
      if (found->second.recovery != Recovery::write) unanswered_.erase(found);
    }
  }

  bool lost() {
    link_->sleep(0);
    return link_->lost();
  }

 private:
  struct Request {
    Recovery recovery = Recovery::change;
    zmq::message_t message;
    ProgressHandler progress;
    int resends = 0;
    bool wanted = true;
  };
  struct Answer {
    std::optional<wire::Frame> reply;
    std::optional<Error> failure;
  };
  using Requests = std::map<uint64_t, Request>;

  // A copy shares the bytes.
  void send(Request& request) {
    zmq::message_t copy;
    copy.copy(request.message);
    link_->send(std::move(copy));
  }

  void make_room_for_write(uint64_t id) {
    for (auto oldest = unanswered_.begin();
         oldest != unanswered_.end() && oldest->first + most_writes_in_flight <= id;) {
      const uint64_t awaited = oldest->first;
      if (oldest->second.recovery == Recovery::write) {
        while (unanswered_.contains(awaited)) advance(awaited, -1);
      }
      oldest = unanswered_.upper_bound(awaited);
    }
  }

  // One step towards the answer to `id`.
  void advance(uint64_t id, long timeout_milliseconds) {
    if (receive()) return;
    // Only now, so that what the daemon sent before it went is still delivered.
    if (!link_->lost()) {
      link_->sleep(timeout_milliseconds);
      receive();
      return;
    }
    give_up_the_unrepeatable();
    try {
      if (unanswered_.contains(id)) recover();
    } catch (const Error&) {
      if (unanswered_.contains(id)) throw;
    }
  }

  // Throws, having failed every request, if no daemon can be had.
  void recover() {
    while (receive()) {
    }
    give_up_the_unrepeatable();
    if (!rejoin_) throw daemon_lost(Recovery::repeat);
    try {
      rejoin_();
    } catch (const std::exception& cause) {
      link_->abandon();
      for (auto request = unanswered_.begin(); request != unanswered_.end();) {
        const Error loss = daemon_lost(request->second.recovery);
        request = settle(request, {.failure = Error(loss.code(), cause.what()).within(loss.what())});
      }
      throw Error::from(cause);
    }
    for (auto& [id, request] : unanswered_) {
      if (request.resends++ == 0 && request.recovery == Recovery::write) {
        request.message = wire::to_zmq(as_retry(wire::Frame(wire::from_zmq(std::move(request.message)))));
      }
      send(request);
    }
  }

  void give_up_the_unrepeatable() {
    for (auto entry = unanswered_.begin(); entry != unanswered_.end();) {
      const Request& request = entry->second;
      const bool stays = rejoin_ && is_sent_again(request.recovery) && request.resends < most_resends;
      entry = stays ? std::next(entry) : settle(entry, {.failure = daemon_lost(request.recovery)});
    }
  }

  // Hands one message, if there is one, to the request that it belongs to.
  bool receive() {
    std::optional<wire::Frame> frame = link_->receive();
    if (!frame) return false;
    const auto request = unanswered_.find(frame->id());
    if (frame->is<wire::Failure>()) {
      fail(frame->id(), to_error(frame->as<wire::Failure>()));
    } else if (request == unanswered_.end()) {
      discard(std::move(*frame));
    } else if (!is_progress(*frame)) {
      settle(request, {.reply = std::move(frame)});
    } else if (const ProgressHandler progress = request->second.progress) {
      progress(*frame);
    }
    return true;
  }

  void fail(uint64_t id, const Error& error) {
    // With id 0 the daemon could not read a frame, and so cannot say whose it was.
    while (id == 0 && !unanswered_.empty()) settle(unanswered_.begin(), {.failure = error});
    const auto request = unanswered_.find(id);
    if (request == unanswered_.end()) return;
    // The daemon is ending; or ZeroMQ has reconnected by itself, to one that knows no session of ours.
    const bool is_for_the_next_daemon =
        rejoin_ && is_sent_again(request->second.recovery) &&
        (error.code() == ErrorCode::unavailable || (error.code() == ErrorCode::invalid && lost()));
    if (is_for_the_next_daemon) {
      link_->abandon();
    } else {
      settle(request, {.failure = error});
    }
  }

  Requests::iterator settle(Requests::iterator request, Answer answer) {
    if (request->second.wanted) answers_.emplace(request->first, std::move(answer));
    return unanswered_.erase(request);
  }

  void discard(wire::Frame reply) {
    if (reply.is<wire::Page>()) unwanted_pages_.push_back(std::move(reply));
  }

  void close_unwanted_scans() {
    for (const wire::Frame& page : std::exchange(unwanted_pages_, {})) {
      const uint64_t scanner = page.as<wire::Page>().scanner;
      if (scanner != 0) link_->send(wire::to_zmq(wire::encode(next_id(), wire::CloseScan{scanner})));
    }
  }

  std::string endpoint_;
  std::function<void()> rejoin_;
  zmq::context_t context_;
  std::unique_ptr<Link> link_;
  uint64_t last_id_ = 0;
  Requests unanswered_;
  std::map<uint64_t, Answer> answers_;
  std::vector<wire::Frame> unwanted_pages_;
};

Connection::Connection(const std::string& endpoint, std::function<void()> rejoin)
    : state_(std::make_unique<State>(endpoint, std::move(rejoin))) {}
Connection::~Connection() = default;

bool Connection::lost() { return state_->lost(); }
void Connection::redial() { state_->redial(); }
uint64_t Connection::next_id() { return state_->next_id(); }

void Connection::transmit(uint64_t id, Buffer bytes, Recovery recovery, ProgressHandler progress) {
  state_->transmit(id, std::move(bytes), recovery, std::move(progress));
}

wire::Frame Connection::await(uint64_t id, const WhileWaiting& meanwhile) {
  return state_->await(id, meanwhile);
}

bool Connection::answered(uint64_t id) { return state_->answered(id); }
void Connection::forget(uint64_t id) { state_->forget(id); }

}  // namespace rowmill::client
