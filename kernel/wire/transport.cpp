#include "kernel/wire/transport.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <zmq_addon.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "kernel/base/descriptor.hpp"
#include "kernel/wire/messages.hpp"
#include "kernel/wire/socket.hpp"

namespace rowmill::wire {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A router learns that some connection has closed, but not whose, and finds a peer unreachable only a little
// later. So after a disconnect it probes its peers a few times.
constexpr auto probe_interval = 50ms;
constexpr int probes_per_disconnect = 4;
// While it reads nothing, it shows its peers over TCP that it is alive.
constexpr auto busy_probe_interval = 500ms;

// The name of a peer that called starts with one of these. A secure one's goes on with its public key. Both
// end with ZeroMQ's routing id.
constexpr char local_mark = 'L';
constexpr char secure_mark = 'S';
// The routing ids that ZeroMQ makes: a zero byte, and a count that starts at random.
constexpr size_t made_routing_id_bytes = 5;
// What CURVE adds to a frame, and more.
constexpr size_t envelope_bytes = 1024;
// A peer that is dialled securely takes three.
constexpr int max_sockets = 8192;

constexpr int frames_per_turn = 256;
constexpr int unread_frames_per_peer = 128;
constexpr int parting_milliseconds = 200;

// What wakes the transport's thread, and the bytes of received frames that are still alive. Frames may
// outlive the transport.
struct Intake {
  void ring() const { ::eventfd_write(doorbell.get(), 1); }
  bool is_full() const { return held > limit; }

  Descriptor doorbell{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<size_t> held = 0;
  std::atomic<size_t> limit = SIZE_MAX;
};

class HeldFrame {
 public:
  HeldFrame(std::shared_ptr<Intake> intake, zmq::message_t message)
      : intake_(std::move(intake)), message_(std::move(message)) {
    intake_->held += message_.size();
  }
  HeldFrame(const HeldFrame&) = delete;
  ~HeldFrame() {
    if (intake_->held.fetch_sub(message_.size()) > intake_->limit) intake_->ring();
  }

  std::string_view bytes() const { return message_.to_string_view(); }

 private:
  std::shared_ptr<Intake> intake_;
  zmq::message_t message_;
};

// A socket that is polled by its descriptor, which costs nothing while it is idle. That signals only changes,
// and a send may swallow one, so the socket is read until it is empty after either.
struct Polled {
  explicit Polled(zmq::socket_t made) : socket(std::move(made)), descriptor(socket.get(zmq::sockopt::fd)) {}

  bool receive(zmq::message_t& part) {
    is_stirred = is_stirred && socket.recv(part, zmq::recv_flags::dontwait);
    return is_stirred;
  }

  zmq::socket_t socket;
  int descriptor;
  bool is_stirred = true;
};

// ZeroMQ's authentication handler (RFC 27). Without one, CURVE admits any key.
class Doorman {
 public:
  static constexpr const char* address = "inproc://zeromq.zap.01";

  Doorman(zmq::context_t& context, std::function<bool(const std::string&)> admits)
      : requests(make_socket(context, zmq::socket_type::rep)), admits_(std::move(admits)) {
    requests.socket.bind(address);
  }

  // Closing its socket would free the address only some time later.
  void leave() { requests.socket.unbind(address); }

  void answer() {
    // Version, request id, domain, address, routing id, mechanism, key.
    std::vector<zmq::message_t> request;
    for (zmq::message_t part; requests.receive(part);) {
      if (request.emplace_back(std::move(part)).more()) continue;
      std::array<char, key_characters + 1> key{};
      const bool is_admitted = request.size() == 7 && request[6].size() == key_bytes &&
                               zmq_z85_encode(key.data(), request[6].data<uint8_t>(), key_bytes) != nullptr &&
                               admits_(key.data());
      // Version, request id, status, its text, user id, metadata.
      const std::array<zmq::const_buffer, 6> reply{zmq::str_buffer("1.0"),
                                                   zmq::buffer(request.at(1).to_string_view()),
                                                   zmq::buffer(is_admitted ? "200" : "400", 3),
                                                   zmq::const_buffer(),
                                                   zmq::buffer(key.data(), is_admitted ? key_characters : 0),
                                                   zmq::const_buffer()};
      zmq::send_multipart(requests.socket, reply, zmq::send_flags::dontwait);
      request.clear();
    }
  }

  Polled requests;

 private:
  std::function<bool(const std::string&)> admits_;
};

struct Listener {
  std::optional<Doorman> doorman;  // of a secure one
  Polled disconnects;
  Polled router;
};

struct Dialled {
  Dialled(std::optional<Polled> endings, Polled socket)
      : events(std::move(endings)), dealer(std::move(socket)) {}
  Dialled(Dialled&&) = default;
  ~Dialled() { stop_watching(dealer.socket); }

  std::optional<Polled> events;  // of a secure one
  Polled dealer;
};

std::string_view routing_id_of(const Peer& caller) {
  return std::string_view(caller).substr(1 + public_key_of(caller).size());
}

}  // namespace

std::string_view public_key_of(const Peer& peer) {
  return peer.starts_with(secure_mark) ? std::string_view(peer).substr(1, key_characters)
                                       : std::string_view();
}

class Transport::State {
 public:
  State() {
    if (!intake_->doorbell) throw Error::from_errno("cannot make an eventfd");
  }
  State(const State&) = delete;
  ~State() {
    listeners_.merge(new_listeners_);
    for (auto& [mark, listener] : listeners_) stop_watching(listener.router.socket);
  }

  void start(Handlers handlers) {
    handlers_ = std::move(handlers);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) turn();
      send_queued();
    });
  }

  void stop() {
    thread_.request_stop();
    ring();
    thread_ = {};
  }

  void listen(const std::string& endpoint, size_t max_held_bytes) {
    Listener listener = make_listener(UINT32_MAX);
    with_context("cannot listen on " + endpoint, [&] { listener.router.socket.bind(endpoint); });
    add(local_mark, std::move(listener), max_held_bytes);
  }

  std::string listen_securely(const std::string& endpoint, const KeyPair& own,
                              std::function<bool(const std::string&)> admits, size_t max_held_bytes,
                              size_t max_frame_bytes) {
    Listener listener = make_listener(max_frame_bytes + envelope_bytes);
    listener.doorman.emplace(context_, std::move(admits));
    std::string bound;
    try {
      bound = listen_with_curve(listener.router.socket, endpoint, own);
    } catch (const std::exception& failure) {
      listener.doorman->leave();
      throw Error::from(failure).within("cannot listen on " + endpoint);
    }
    add(secure_mark, std::move(listener), max_held_bytes);
    return bound;
  }

  Peer connect(const std::string& endpoint) {
    zmq::socket_t dealer = make_socket(context_, zmq::socket_type::dealer);
    dealer.connect(endpoint);
    return add(endpoint, {std::nullopt, Polled(std::move(dealer))});
  }

  Peer connect_securely(const std::string& endpoint, const Keys& keys) {
    zmq::socket_t dealer = make_socket(context_, zmq::socket_type::dealer);
    zmq::socket_t events = dial_with_curve(context_, dealer, endpoint, keys);
    return add("#" + std::to_string(++dials_), {Polled(std::move(events)), Polled(std::move(dealer))});
  }

  void hang_up(const Peer& peer) {
    const std::lock_guard lock(mutex_);
    hung_up_.push_back(peer);
    ring();
  }

  void send(const Peer& peer, Buffer frame) {
    {
      const std::lock_guard lock(mutex_);
      outbox_.emplace_back(peer, std::move(frame));
      if (outbox_.size() > 1) return;
    }
    ring();
  }

 private:
  void ring() { intake_->ring(); }

  Listener make_listener(size_t max_frame_bytes) {
    zmq::socket_t router = make_socket(context_, zmq::socket_type::router);
    router.set(zmq::sockopt::linger, parting_milliseconds);
    router.set(zmq::sockopt::router_mandatory, true);
    router.set(zmq::sockopt::rcvhwm, unread_frames_per_peer);
    router.set(zmq::sockopt::backlog, 4096);
    router.set(zmq::sockopt::maxmsgsize, static_cast<int64_t>(max_frame_bytes));
    return {std::nullopt, Polled(watch_disconnects(context_, router)), Polled(std::move(router))};
  }

  void add(char mark, Listener listener, size_t max_held_bytes) {
    const std::lock_guard lock(mutex_);
    intake_->limit = std::min<size_t>(intake_->limit, max_held_bytes);
    new_listeners_.emplace(mark, std::move(listener));
    ring();
  }

  Peer add(Peer peer, Dialled dialled) {
    const std::lock_guard lock(mutex_);
    new_dialled_.emplace(peer, std::move(dialled));
    ring();
    return peer;
  }

  void turn() {
    const bool is_full = intake_->is_full();
    const bool is_busy = is_full && listeners_.contains(secure_mark);
    const bool has_rung = await_events(is_full, probes_left_ > 0 || is_busy);
    for (auto& [mark, listener] : listeners_) {
      if (listener.doorman) listener.doorman->answer();
      note_disconnects(listener.disconnects);
      receive_from(mark, listener.router);
    }
    for (auto entry = dialled_.begin(); entry != dialled_.end();) {
      const auto current = entry++;
      if (!receive_from(current->first, current->second)) handlers_.lose(dialled_.extract(current).key());
    }
    if (has_rung) send_queued();
    if (probes_left_ > 0 && Clock::now() >= next_probe_) {
      --probes_left_;
      probe_callers(false);
    } else if (is_busy && Clock::now() >= next_probe_ + busy_probe_interval) {
      probe_callers(true);
    }
  }

  // True if the doorbell has rung.
  bool await_events(bool is_full, bool has_timer) {
    polled_.clear();
    for (auto& [mark, listener] : listeners_) {
      if (listener.doorman) polled_.push_back(&listener.doorman->requests);
      polled_.push_back(&listener.disconnects);
      if (!is_full) polled_.push_back(&listener.router);
    }
    for (auto& [peer, dialled] : dialled_) {
      if (dialled.events) polled_.push_back(&*dialled.events);
      polled_.push_back(&dialled.dealer);
    }
    descriptors_.clear();
    for (const Polled* polled : polled_) descriptors_.push_back({polled->descriptor, POLLIN, 0});
    descriptors_.push_back({intake_->doorbell.get(), POLLIN, 0});
    const int patience = has_timer ? static_cast<int>(probe_interval.count()) : -1;
    ::poll(descriptors_.data(), descriptors_.size(),
           std::ranges::any_of(polled_, &Polled::is_stirred) ? 0 : patience);
    for (size_t index = 0; index < polled_.size(); ++index)
      polled_[index]->is_stirred |= descriptors_[index].revents != 0;
    return descriptors_.back().revents != 0;
  }

  void note_disconnects(Polled& disconnects) {
    for (zmq::message_t event; disconnects.receive(event);) {
      if (probes_left_ == 0) next_probe_ = Clock::now() + probe_interval;
      probes_left_ = probes_per_disconnect;
    }
  }

  void probe_callers(bool only_secure) {
    next_probe_ = Clock::now() + probe_interval;
    for (const Peer& peer : std::set(callers_)) {
      if (!only_secure || peer.starts_with(secure_mark)) send_now(peer, encode(0, Probe{}));
    }
  }

  void receive_from(char mark, Polled& router) {
    zmq::message_t identity;
    for (int count = 0; count < frames_per_turn && !intake_->is_full() && router.receive(identity); ++count) {
      zmq::message_t frame;
      size_t parts = 0;
      for (bool more = identity.more(); more && router.socket.recv(frame); more = frame.more()) ++parts;
      Peer peer(1, mark);
      if (mark == secure_mark) {
        const char* key = zmq_msg_gets(frame.handle(), "User-Id");
        if (key == nullptr || std::string_view(key).size() != key_characters) continue;
        peer += key;
      }
      peer += identity.to_string_view();
      callers_.insert(peer);
      if (parts != 1) {
        refuse(peer, Error(ErrorCode::invalid, "malformed message: it must be one ZeroMQ frame"));
      } else if (mark == secure_mark &&
                 (identity.size() != made_routing_id_bytes || *identity.data<char>() != 0)) {
        // Whoever took the same id later would get this peer's answers.
        refuse(peer, Error(ErrorCode::invalid, "a socket over TCP must not set its routing id"));
      } else {
        deliver(peer, std::move(frame));
      }
    }
  }

  // False if the connection has ended.
  bool receive_from(const Peer& peer, Dialled& dialled) {
    Ending ending{};
    const bool has_ended = dialled.events && std::exchange(dialled.events->is_stirred, false) &&
                           read_ending(dialled.events->socket, ending);
    dialled.dealer.is_stirred |= has_ended;
    for (zmq::message_t frame; dialled.dealer.receive(frame);) deliver(peer, std::move(frame));
    return !has_ended;
  }

  void deliver(const Peer& peer, zmq::message_t message) {
    try {
      const auto held = std::make_shared<HeldFrame>(intake_, std::move(message));
      handlers_.receive(peer, Frame({held->bytes(), held}));
    } catch (const std::exception& failure) {
      refuse(peer, Error::from(failure));
    }
  }

  void refuse(const Peer& peer, const Error& error) {
    send_now(peer, encode(0, Failure{error.code(), error.what()}));
  }

  void send_queued() {
    eventfd_t rings = 0;
    ::eventfd_read(intake_->doorbell.get(), &rings);
    {
      const std::lock_guard lock(mutex_);
      sending_.swap(outbox_);
      listeners_.merge(new_listeners_);
      dialled_.merge(new_dialled_);
      for (const Peer& peer : hung_up_) dialled_.erase(peer);
      hung_up_.clear();
    }
    for (auto& [peer, frame] : sending_) send_now(peer, std::move(frame));
    sending_.clear();
  }

  void send_now(const Peer& peer, Buffer frame) {
    if (const auto dialled = dialled_.find(peer); dialled != dialled_.end()) {
      dialled->second.dealer.socket.send(to_zmq(std::move(frame)), zmq::send_flags::dontwait);
      dialled->second.dealer.is_stirred = true;
    } else if (callers_.contains(peer)) {
      Polled& router = listeners_.at(peer.front()).router;
      router.is_stirred = true;
      const std::string_view id = routing_id_of(peer);
      if (zmq_send(router.socket.handle(), id.data(), id.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0) {
        router.socket.send(to_zmq(std::move(frame)), zmq::send_flags::dontwait);
      } else {
        callers_.erase(peer);
        handlers_.lose(peer);
      }
    }
  }

  zmq::context_t context_{1, max_sockets};
  std::shared_ptr<Intake> intake_ = std::make_shared<Intake>();
  Handlers handlers_;
  std::atomic<uint64_t> dials_ = 0;

  // Handed to the thread under the mutex.
  std::mutex mutex_;
  std::vector<std::pair<Peer, Buffer>> outbox_;
  std::map<char, Listener> new_listeners_;
  std::map<Peer, Dialled> new_dialled_;
  std::vector<Peer> hung_up_;

  // The thread's own.
  std::map<char, Listener> listeners_;  // by their peers' mark
  std::map<Peer, Dialled> dialled_;
  std::set<Peer> callers_;
  std::vector<std::pair<Peer, Buffer>> sending_;
  std::vector<Polled*> polled_;
  std::vector<pollfd> descriptors_;
  int probes_left_ = 0;
  Clock::time_point next_probe_;
  std::jthread thread_;
};

Transport::Transport() : state_(std::make_unique<State>()) {}
Transport::~Transport() { stop(); }

void Transport::start(Handlers handlers) { state_->start(std::move(handlers)); }
void Transport::stop() { state_->stop(); }
void Transport::listen(const std::string& endpoint, size_t max_held_bytes) {
  state_->listen(endpoint, max_held_bytes);
}
Peer Transport::connect(const std::string& endpoint) { return state_->connect(endpoint); }
std::string Transport::listen_securely(const std::string& endpoint, const KeyPair& own,
                                       std::function<bool(const std::string&)> admits, size_t max_held_bytes,
                                       size_t max_frame_bytes) {
  return state_->listen_securely(endpoint, own, std::move(admits), max_held_bytes, max_frame_bytes);
}
Peer Transport::connect_securely(const std::string& endpoint, const KeyPair& own,
                                 const std::string& server_key) {
  return state_->connect_securely(endpoint, {own, server_key});
}
void Transport::hang_up(const Peer& peer) { state_->hang_up(peer); }
void Transport::send(const Peer& peer, Buffer frame) { state_->send(peer, std::move(frame)); }

}  // namespace rowmill::wire
