#include "client/library/connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <thread>
#include <vector>

#include "client/library/nodes.hpp"
#include "kernel/wire/access_messages.hpp"

namespace rowmill::client {
namespace {

using namespace std::chrono_literals;

// A request may be what ends each daemon.
constexpr int most_resends = 8;
// A daemon refuses while it ends. One that goes on refusing is a node whose cluster is in trouble.
constexpr size_t most_local_refusals = 4;
// A region forgets its clients some time after this.
constexpr auto longest_retry = 5min;

// The rest is about TCP. For how long a request goes from node to node.
constexpr auto failover_patience = 60s;
// And once the nodes have all had their turn to refuse it.
constexpr auto refusal_patience = 10s;
constexpr auto longest_pause = 500ms;
// For the answer to a probe: if another node can take over all that is in flight, and if not.
constexpr auto short_patience = 2s;
constexpr auto long_patience = 15s;
// Nodes may join while a session lasts.
constexpr auto address_lifetime = 5s;
constexpr long glance_milliseconds = 100;

bool is_progress(const wire::Frame& frame) {
  return frame.is<wire::WorkProgress>() ||
         (frame.is<wire::JobStatus>() && !frame.as<wire::JobStatus>().ended());
}

// It goes on while the machine is suspended, as the daemon's memory of requests does.
std::chrono::milliseconds now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::seconds(time.tv_sec) +
                                                               std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

class Connection::State {
 public:
  State(std::string endpoint, std::function<void()> rejoin)
      : endpoint_(std::move(endpoint)), rejoin_(std::move(rejoin)) {
    redial();
  }

  explicit State(const Remote& remote) : nodes_(remote) { reach_node(); }

  bool is_remote() const { return nodes_.has_value(); }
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
    if (nodes_ && recovery != Recovery::session) await_node();
    if (link_->lost() && recovery != Recovery::session) recover();
    close_unwanted_scans();
    Request& request =
        unanswered_[id] = {recovery, wire::to_zmq(std::move(bytes)), std::move(progress), now()};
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
    std::chrono::milliseconds first_sent{};
    std::optional<std::chrono::milliseconds> troubled_since;
    uint64_t job = 0;  // once it has told of one
    int losses = 0;    // of daemons that had it
    size_t refusals = 0;
    bool is_refused = false;  // by a node, which has not begun it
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
    if (!link_->lost()) return listen(timeout_milliseconds);
    give_up_the_unrepeatable();
    try {
      if (unanswered_.contains(id)) recover();
    } catch (const Error&) {
      if (unanswered_.contains(id)) throw;
    }
  }

  void listen(long timeout_milliseconds) {
    if (!nodes_) {
      link_->sleep(timeout_milliseconds);
      receive();
    } else if (is_leaving_ && can_all_move()) {
      link_->abandon();
    } else {
      link_->sleep(timeout_milliseconds < 0 ? glance_milliseconds
                                            : std::min(timeout_milliseconds, glance_milliseconds));
      if (receive() || !link_->is_silent(patience())) return;
      trouble_ = nodes_->current() + " does not answer";
      link_->abandon();
    }
  }

  // It doubles with each loss, since the cause may be a large frame on a slow network.
  std::chrono::milliseconds patience() const {
    int losses = 0;
    for (const auto& [id, request] : unanswered_) losses = std::max(losses, request.losses);
    return (nodes_->is_cluster() && can_all_move() ? short_patience : long_patience) *
           (1 << std::min(losses, 4));
  }

  bool can_move(const Request& request) const {
    if (!nodes_) return rejoin_ && is_sent_again(request.recovery);
    return is_sent_again(request.recovery) || request.is_refused ||
           (nodes_->is_cluster() &&
            (request.recovery == Recovery::job || request.recovery == Recovery::detach));
  }

  bool can_all_move() const {
    return std::ranges::all_of(unanswered_, [this](const auto& entry) {
      return entry.second.recovery == Recovery::session || can_move(entry.second);
    });
  }

  // Returns with a link that takes new requests.
  void await_node() {
    const std::chrono::milliseconds began = now();
    while (is_leaving_ || link_->lost()) {
      if (receive()) continue;
      if (!link_->lost()) {
        listen(-1);
        continue;
      }
      recover();
      if (link_->lost() && now() - began > failover_patience) throw Error(ErrorCode::unavailable, trouble_);
    }
    if (began - addresses_asked_ < address_lifetime) return;
    addresses_asked_ = began;
    link_->send(next_id(), wire::ListAddresses{});
  }

  // Throws, having failed every request, if no daemon can be had. Over TCP it may return with the link still
  // lost, to be called again.
  void recover() {
    while (receive()) {
    }
    give_up_the_unrepeatable();
    if (!rejoin_ && !nodes_) throw daemon_lost(Recovery::repeat);
    try {
      if (!nodes_) {
        rejoin_();
        trouble_.clear();
      } else if (!move_to_another_node()) {
        return;
      }
    } catch (const std::exception& cause) {
      link_->abandon();
      const Error error = Error::from(cause);
      for (auto entry = unanswered_.begin(); entry != unanswered_.end();) {
        const Error loss = loss_of(entry->second, error.what());
        const bool is_denied = error.code() == ErrorCode::denied && loss.code() != ErrorCode::uncertain;
        entry = settle(entry, {.failure = is_denied ? error : loss});
      }
      throw Error(error);
    }
    for (auto& [id, request] : unanswered_) send_again(id, request);
  }

  bool move_to_another_node() {
    // Nodes that refuse at once are asked less and less often.
    if (now() - last_move_ > 2 * longest_pause) pause_ = 0ms;
    std::this_thread::sleep_for(std::exchange(pause_, std::min(2 * pause_ + 10ms, longest_pause)));
    last_move_ = now();
    try {
      reach_node();
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      trouble_ = error.what();
      return false;
    }
  }

  void reach_node() {
    const uint64_t id = next_id();
    next_id();
    link_ = nodes_->reach(context_, id);
    trouble_ = fmt::format("the connection to {} broke", nodes_->current());
    has_left_ = std::exchange(is_leaving_, false);
  }

  void send_again(uint64_t id, Request& request) {
    if (!has_left_) ++request.losses;
    request.is_refused = false;
    if (request.recovery == Recovery::write) {
      request.message = wire::to_zmq(as_retry(wire::Frame(wire::from_zmq(std::move(request.message)))));
    } else if (request.job != 0) {
      request.message = wire::to_zmq(wire::encode(id, wire::WatchJob{request.job}));
    }
    send(request);
  }

  void give_up_the_unrepeatable() {
    const std::chrono::milliseconds time = now();
    for (auto entry = unanswered_.begin(); entry != unanswered_.end();) {
      Request& request = entry->second;
      if (!request.troubled_since) request.troubled_since = time;
      const bool stays = can_move(request) && request.losses < most_resends &&
                         (!nodes_ || time - *request.troubled_since <= failover_patience) &&
                         (request.recovery != Recovery::write || time - request.first_sent <= longest_retry);
      entry = stays ? std::next(entry) : settle(entry, {.failure = loss_of(request, trouble_)});
    }
  }

  static Error loss_of(const Request& request, std::string_view reason) {
    if (!request.is_refused) return daemon_lost(request.recovery, reason);
    // A node that passes a write on may not hear what became of it.
    const bool may_have_applied =
        request.recovery == Recovery::write ||
        (request.recovery == Recovery::job && (request.losses != 0 || request.job != 0));
    if (!may_have_applied) return {ErrorCode::unavailable, std::string(reason)};
    return {ErrorCode::uncertain, fmt::format("{}; it is uncertain whether the request took effect", reason)};
  }

  // Hands one message, if there is one, to the request that it belongs to.
  bool receive() {
    std::optional<wire::Frame> frame = link_->receive();
    if (!frame) return false;
    const auto request = unanswered_.find(frame->id());
    if (frame->is<wire::Failure>()) {
      fail(frame->id(), to_error(frame->as<wire::Failure>()));
    } else if (frame->is<wire::Closing>()) {
      leave_node("it is shutting down");
      for (auto later = unanswered_.upper_bound(frame->as<wire::Closing>().last_request);
           later != unanswered_.end(); ++later)
        later->second.is_refused = later->second.recovery != Recovery::session;
    } else if (request == unanswered_.end() && nodes_ && frame->is<wire::Addresses>()) {
      nodes_->learn(frame->as<wire::Addresses>());
    } else if (request == unanswered_.end()) {
      discard(std::move(*frame));
    } else if (!is_progress(*frame)) {
      settle(request, {.reply = std::move(frame)});
    } else {
      if (nodes_ && frame->is<wire::JobStatus>()) note_job(request->second, frame->as<wire::JobStatus>().id);
      if (const ProgressHandler progress = request->second.progress) progress(*frame);
    }
    return true;
  }

  // A job may outlast any number of nodes.
  static void note_job(Request& request, uint64_t job) {
    request.job = job;
    request.losses = 0;
    request.refusals = 0;
    request.troubled_since.reset();
  }

  // The link is kept until it has answered what no other node can.
  void leave_node(std::string_view reason) {
    is_leaving_ = true;
    trouble_ = fmt::format("{}: {}", nodes_->current(), reason);
  }

  void fail(uint64_t id, const Error& error) {
    // With id 0 the daemon could not read a frame, and so cannot say whose it was.
    while (id == 0 && !unanswered_.empty()) settle(unanswered_.begin(), {.failure = error});
    const auto entry = unanswered_.find(id);
    if (entry == unanswered_.end()) return;
    Request& request = entry->second;
    const bool is_unavailable = error.code() == ErrorCode::unavailable;
    if (nodes_ && is_unavailable && request.recovery != Recovery::session) {
      request.is_refused = true;
      leave_node(error.what());
      if (!request.troubled_since) request.troubled_since = now();
      if (++request.refusals >= nodes_->size() && now() - *request.troubled_since > refusal_patience)
        settle(entry, {.failure = loss_of(request, trouble_)});
    } else if (!nodes_ && is_unavailable && can_move(request) && ++request.refusals == most_local_refusals) {
      request.is_refused = true;
      settle(entry, {.failure = loss_of(request, error.what())});
    } else if (!nodes_ && can_move(request) &&
               (is_unavailable || (error.code() == ErrorCode::invalid && lost()))) {
      // The daemon is ending; or ZeroMQ has reconnected by itself, to one that knows no session of ours.
      link_->abandon();
      trouble_ = error.what();
    } else if (error.code() == ErrorCode::denied && request.recovery == Recovery::write &&
               request.troubled_since) {
      settle(entry, {.failure = loss_of(request, error.what())});
    } else {
      settle(entry, {.failure = error});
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
      if (scanner != 0) link_->send(next_id(), wire::CloseScan{scanner});
    }
  }

  std::string endpoint_;
  std::function<void()> rejoin_;
  std::optional<Nodes> nodes_;  // over TCP, in place of those two
  zmq::context_t context_;
  std::unique_ptr<Link> link_;
  std::string trouble_;      // why the link was or will have been lost, if that is known
  bool is_leaving_ = false;  // the link's node is to be left
  bool has_left_ = false;    // the node before it was
  std::chrono::milliseconds addresses_asked_ = now();
  std::chrono::milliseconds last_move_{};
  std::chrono::milliseconds pause_{};  // before the next move
  uint64_t last_id_ = 0;
  Requests unanswered_;
  std::map<uint64_t, Answer> answers_;
  std::vector<wire::Frame> unwanted_pages_;
};

Connection::Connection(const std::string& endpoint, std::function<void()> rejoin)
    : state_(std::make_unique<State>(endpoint, std::move(rejoin))) {}
Connection::Connection(const Remote& remote) : state_(std::make_unique<State>(remote)) {}
Connection::~Connection() = default;

bool Connection::is_remote() const { return state_->is_remote(); }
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
