#include "kernel/wire/transport.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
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

}  // namespace

class Transport::State {
 public:
  State() {
    if (!intake_->doorbell) throw Error::from_errno("cannot make an eventfd");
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
    zmq::socket_t router = make_socket(context_, zmq::socket_type::router);
    router.set(zmq::sockopt::linger, parting_milliseconds);
    router.set(zmq::sockopt::router_mandatory, true);
    router.set(zmq::sockopt::rcvhwm, unread_frames_per_peer);
    router.set(zmq::sockopt::backlog, 4096);
    router.set(zmq::sockopt::maxmsgsize, int64_t{UINT32_MAX});
    zmq::socket_t disconnects = watch_disconnects(context_, router);
    with_context("cannot listen on " + endpoint, [&] { router.bind(endpoint); });
    const std::lock_guard lock(mutex_);
    intake_->limit = max_held_bytes;
    new_router_ = std::move(router);
    new_disconnects_ = std::move(disconnects);
    ring();
  }

  Peer connect(const std::string& endpoint) {
    zmq::socket_t dealer = make_socket(context_, zmq::socket_type::dealer);
    dealer.connect(endpoint);
    const std::lock_guard lock(mutex_);
    new_dealers_.emplace(endpoint, std::move(dealer));
    ring();
    return endpoint;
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

  void turn() {
    std::vector<zmq::pollitem_t> items{{nullptr, intake_->doorbell.get(), ZMQ_POLLIN, 0}};
    if (router_) {
      items.push_back({disconnects_.handle(), 0, ZMQ_POLLIN, 0});
      items.push_back({router_.handle(), 0, static_cast<short>(intake_->is_full() ? 0 : ZMQ_POLLIN), 0});
    }
    for (auto& [peer, dealer] : dealers_) items.push_back({dealer.handle(), 0, ZMQ_POLLIN, 0});
    zmq_poll(items.data(), static_cast<int>(items.size()), probes_left_ > 0 ? probe_interval.count() : -1);

    auto item = items.begin() + 1;
    if (router_) {
      if ((item++)->revents != 0) note_disconnects();
      if ((item++)->revents != 0) receive_from_router();
    }
    for (auto& [peer, dealer] : dealers_) {
      if ((item++)->revents == 0) continue;
      for (zmq::message_t frame; dealer.recv(frame, zmq::recv_flags::dontwait);)
        deliver(peer, std::move(frame));
    }
    if (items.front().revents != 0) send_queued();
    if (probes_left_ > 0 && Clock::now() >= next_probe_) probe_peers();
  }

  void note_disconnects() {
    for (zmq::message_t event; disconnects_.recv(event, zmq::recv_flags::dontwait);) {
      if (probes_left_ == 0) next_probe_ = Clock::now() + probe_interval;
      probes_left_ = probes_per_disconnect;
    }
  }

  void probe_peers() {
    --probes_left_;
    next_probe_ = Clock::now() + probe_interval;
    for (const Peer& peer : std::set(callers_)) send_now(peer, encode(0, Probe{}));
  }

  void receive_from_router() {
    zmq::message_t identity;
    for (int count = 0;
         count < frames_per_turn && !intake_->is_full() && router_.recv(identity, zmq::recv_flags::dontwait);
         ++count) {
      const Peer& peer = *callers_.insert(identity.to_string()).first;
      zmq::message_t frame;
      size_t parts = 0;
      for (bool more = identity.more(); more && router_.recv(frame); more = frame.more()) ++parts;
      if (parts == 1) {
        deliver(Peer(peer), std::move(frame));
      } else {
        refuse(Peer(peer), Error(ErrorCode::invalid, "malformed message: it must be one ZeroMQ frame"));
      }
    }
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
      dealers_.merge(new_dealers_);
      if (new_router_) {
        router_ = std::move(new_router_);
        disconnects_ = std::move(new_disconnects_);
      }
    }
    for (auto& [peer, frame] : sending_) send_now(peer, std::move(frame));
    sending_.clear();
  }

  void send_now(const Peer& peer, Buffer frame) {
    if (const auto dealer = dealers_.find(peer); dealer != dealers_.end()) {
      dealer->second.send(to_zmq(std::move(frame)), zmq::send_flags::dontwait);
    } else if (router_ &&
               zmq_send(router_.handle(), peer.data(), peer.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0) {
      router_.send(to_zmq(std::move(frame)), zmq::send_flags::dontwait);
    } else if (callers_.erase(peer) > 0) {
      handlers_.lose(peer);
    }
  }

  zmq::context_t context_;
  std::shared_ptr<Intake> intake_ = std::make_shared<Intake>();
  Handlers handlers_;

  // Handed to the thread under the mutex.
  std::mutex mutex_;
  std::vector<std::pair<Peer, Buffer>> outbox_;
  zmq::socket_t new_router_;
  zmq::socket_t new_disconnects_;
  std::map<Peer, zmq::socket_t> new_dealers_;

  // The thread's own.
  zmq::socket_t disconnects_;
  zmq::socket_t router_;
  std::map<Peer, zmq::socket_t> dealers_;
  std::set<Peer> callers_;
  std::vector<std::pair<Peer, Buffer>> sending_;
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
void Transport::send(const Peer& peer, Buffer frame) { state_->send(peer, std::move(frame)); }

}  // namespace rowmill::wire
