#include "actors/cluster/peers.hpp"

#include <atomic>

#include "actors/cluster/routine.hpp"
#include "kernel/wire/transport.hpp"
#include "storage/attempt.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;

constexpr auto heartbeat_interval = 250ms;
// Counted in heartbeats and not in time, so that a node that was paused does not blame the others.
constexpr int misses_until_silent = 10;
constexpr int misses_for_a_broken_link = 3;
// Shorter than a node's lease in etcd, so that a successor seldom has to wait.
constexpr auto lease_life = 1500ms;
// For clocks that run at different rates.
constexpr auto lease_margin = 300ms;

// The first frame on a link.
struct Introduction {
  NodeId from = 0;
  uint64_t to_incarnation = 0;
  ROWMILL_MESSAGE("introduction", from, to_incarnation)
};

// A lease, which holds for the regions that its receiver leads in a view that is at least this new.
struct Grant {
  uint64_t revision = 0;
  ROWMILL_MESSAGE("grant_lease", revision)
};

struct Heartbeat {
  ROWMILL_MESSAGE("heartbeat")
};

}  // namespace

class Peers::State {
 public:
  State(NodeId self, uint64_t incarnation, wire::KeyPair keys, const std::string& endpoint, Mirror& mirror,
        TaskPool& pool)
      : self_(self), incarnation_(incarnation), keys_(std::move(keys)), mirror_(mirror), pool_(pool) {
    const std::string bound = transport_.listen_securely(
        endpoint, keys_, [own = keys_.public_key](const std::string& key) { return key == own; });
    port = static_cast<uint16_t>(std::stoul(bound.substr(bound.rfind(':') + 1)));
    mirror_.listen([this](const ViewPtr& view, std::span<const RegionId> /*changed*/) { follow(*view); });
  }

  void start() {
    transport_.start({[this](const wire::Peer& peer, const wire::Frame& frame) { receive(peer, frame); },
                      [this](const wire::Peer& peer) { lose(peer); }});
    errands_.start();
    heartbeats_.start();
  }

  void stop() {
    heartbeats_.stop();
    transport_.stop();
    errands_.stop();
    {
      const std::lock_guard lock(mutex_);
      is_stopped_ = true;
      for (auto& [node, link] : links_) break_off(link, "this node is shutting down");
    }
    run_errands();
  }

  void transmit(NodeId node, uint64_t id, Buffer frame, Completion done) {
    const std::lock_guard lock(mutex_);
    if (is_stopped_) {
      return pool_.post(
          [done] { done(Error(ErrorCode::unavailable, "this node is shutting down"), nullptr); });
    }
    const auto found = links_.find(node);
    if (found == links_.end())
      return refuse(std::move(done), "node " + mirror_.view()->name_of(node) + " is down");
    Link& link = found->second;
    // Its caller must hear of a lost request before a later one gets through.
    if (link.is_broken || link.refusals.use_count() > 1)
      return refuse(std::move(done), "node " + link.name + " does not answer", link.refusals);
    send(node, link, id, std::move(frame), std::move(done));
  }

  bool is_silent(NodeId node) const {
    const std::lock_guard lock(mutex_);
    const auto link = links_.find(node);
    return link == links_.end() || link->second.misses >= misses_until_silent;
  }

  bool has_lease_from(NodeId node, uint64_t revision) const {
    const std::lock_guard lock(mutex_);
    const auto link = links_.find(node);
    const Clock::time_point now = Clock::now();
    return link != links_.end() && std::ranges::any_of(link->second.leases, [&](const Lease& lease) {
             return lease.revision <= revision && now < lease.until;
           });
  }

  // An earlier process of this node may have given one just before this one started.
  Clock::time_point end_of_lease_to(NodeId node) const {
    const std::lock_guard lock(mutex_);
    const auto granted = granted_at_.find(node);
    return (granted == granted_at_.end() ? started_at_ : granted->second) + lease_life + lease_margin;
  }

  uint16_t port = 0;
  std::atomic<uint64_t> last_id = 0;
  std::map<std::string_view, std::pair<Handler, bool>> handlers;

 private:
  struct Lease {
    uint64_t revision = 0;
    Clock::time_point until;
  };
  // The way to one process.
  struct Link {
    std::string name;
    Presence presence;
    std::optional<wire::Peer> peer;
    std::map<uint64_t, Completion> calls;
    int misses = 0;
    bool is_broken = false;                                   // until a heartbeat is answered
    std::shared_ptr<int> refusals = std::make_shared<int>();  // shared with each that has yet to be told
    std::deque<Lease> leases;
  };

  void follow(const View& view) {
    const std::lock_guard lock(mutex_);
    std::erase_if(links_, [&](auto& named) {
      const bool is_gone =
          named.first != self_ && !view.is_up(named.first, named.second.presence.incarnation);
      if (is_gone) break_off(links_.at(named.first), "node " + named.second.name + " is down");
      return is_gone;
    });
    links_.try_emplace(self_);
    for (const auto& [node, presence] : view.up) {
      const auto [link, is_new] = links_.try_emplace(node, Link{view.name_of(node), presence});
      if (is_new && !is_stopped_) send_heartbeat(node, link->second);
    }
  }

  void beat() {
    const std::lock_guard lock(mutex_);
    for (auto& [node, link] : links_) {
      if (node == self_) continue;
      if (++link.misses % misses_until_silent == 0) break_off(link, "node " + link.name + " does not answer");
      send_heartbeat(node, link);
    }
  }

  void send_heartbeat(NodeId node, Link& link) {
    const uint64_t id = ++last_id;
    const auto heard = [this, node, sent = Clock::now()](const std::optional<Error>& /*failure*/,
                                                         const wire::Frame* frame) {
      if (frame == nullptr) return;
      const std::lock_guard lock(mutex_);
      const auto found = links_.find(node);
      if (found == links_.end()) return;
      std::deque<Lease>& leases = found->second.leases;
      while (!leases.empty() && leases.front().until < sent) leases.pop_front();
      leases.push_back({frame->as<Grant>().revision, sent + lease_life});
    };
    send(node, link, id, wire::encode(id, Heartbeat{}), heard);
  }

  void send(NodeId node, Link& link, uint64_t id, Buffer frame, Completion done) {
    link.calls.emplace(id, std::move(done));
    if (node == self_) {
      const auto reply = [this](Buffer bytes) {
        const std::lock_guard lock(mutex_);
        post([this, answer = to_frame(std::move(bytes))] { complete(self_, answer); });
      };
      return post([this, reply, request = to_frame(std::move(frame))] {
        serve(request, {self_, request.id(), reply});
      });
    }
    if (!link.peer) {
      const std::optional<Error> failure = storage::attempt([&] {
        link.peer = transport_.connect_securely(link.presence.peer_address, keys_, keys_.public_key);
      });
      if (failure) return break_off(link, "node " + link.name + " is out of reach: " + failure->what());
      dialled_[*link.peer] = node;
      transport_.send(*link.peer, wire::encode(0, Introduction{self_, link.presence.incarnation}));
    }
    transport_.send(*link.peer, std::move(frame));
  }

  static wire::Frame to_frame(Buffer bytes) {
    const auto owned = std::make_shared<Buffer>(std::move(bytes));
    return wire::Frame({owned->view(), owned});
  }

  void break_off(Link& link, const std::string& reason) {
    if (link.peer) {
      transport_.hang_up(*link.peer);
      dialled_.erase(*std::exchange(link.peer, std::nullopt));
    }
    for (auto& [id, done] : std::exchange(link.calls, {})) refuse(std::move(done), reason, link.refusals);
    link.is_broken = true;
  }

  void refuse(Completion done, const std::string& reason, std::shared_ptr<int> token = {}) {
    post([done = std::move(done), reason, token = std::move(token)] {
      done(Error(ErrorCode::unavailable, reason), nullptr);
    });
  }

  // For what must not run under the lock, in order.
  void post(std::function<void()> errand) {
    waiting_errands_.push_back(std::move(errand));
    errands_.wake();
  }

  void run_errands() {
    std::unique_lock lock(mutex_);
    const std::vector<std::function<void()>> errands = std::exchange(waiting_errands_, {});
    lock.unlock();
    for (const auto& errand : errands) storage::attempt(errand);
  }

  void lose(const wire::Peer& peer) {
    const std::lock_guard lock(mutex_);
    callers_.erase(peer);
    const auto dialled = dialled_.find(peer);
    if (dialled == dialled_.end()) return;
    Link& link = links_.at(dialled->second);
    link.misses += misses_for_a_broken_link;
    break_off(link, "node " + link.name + " is out of reach");
  }

  void receive(const wire::Peer& peer, const wire::Frame& frame) {
    if (frame.is<wire::Probe>()) return;
    std::unique_lock lock(mutex_);
    if (const auto dialled = dialled_.find(peer); dialled != dialled_.end()) {
      const NodeId node = dialled->second;
      links_.at(node).misses = 0;
      links_.at(node).is_broken = false;
      lock.unlock();
      return complete(node, frame);
    }
    if (frame.is<Introduction>()) {
      const auto introduction = frame.as<Introduction>();
      if (introduction.to_incarnation == incarnation_) callers_[peer] = introduction.from;
      return;
    }
    const auto caller = callers_.find(peer);
    if (caller == callers_.end()) return;
    const Answer answer(caller->second, frame.id(),
                        [this, peer](Buffer bytes) { transport_.send(peer, std::move(bytes)); });
    if (frame.is<Heartbeat>()) {
      // Noted before the view is read, so that a successor finds every lease that an older view gave.
      granted_at_[caller->second] = Clock::now();
      return answer.send(Grant{mirror_.view()->revision});
    }
    lock.unlock();
    serve(frame, answer);
  }

  void complete(NodeId node, const wire::Frame& frame) {
    std::unique_lock lock(mutex_);
    const auto link = links_.find(node);
    if (link == links_.end()) return;
    const auto call = link->second.calls.extract(frame.id());
    lock.unlock();
    if (!call) return;
    if (!frame.is<wire::Failure>()) return call.mapped()(std::nullopt, &frame);
    const auto failure = frame.as<wire::Failure>();
    call.mapped()(Error(failure.code, failure.message), nullptr);
  }

  void serve(const wire::Frame& frame, const Answer& answer) {
    const auto found = handlers.find(frame.type());
    if (found == handlers.end())
      return answer.fail({ErrorCode::invalid, "a node sent the unknown message " + quote(frame.type())});
    const auto handle = [&handler = found->second.first, frame, answer] {
      if (const std::optional<Error> failure = storage::attempt([&] { handler(frame, answer); }))
        answer.fail(*failure);
    };
    found->second.second ? pool_.post(handle) : handle();
  }

  const NodeId self_;
  const uint64_t incarnation_;
  const wire::KeyPair keys_;
  Mirror& mirror_;
  TaskPool& pool_;
  const Clock::time_point started_at_ = Clock::now();
  wire::Transport transport_;

  mutable std::mutex mutex_;
  std::map<NodeId, Link> links_;
  std::map<wire::Peer, NodeId> dialled_;
  std::map<wire::Peer, NodeId> callers_;
  std::map<NodeId, Clock::time_point> granted_at_;
  std::vector<std::function<void()>> waiting_errands_;
  bool is_stopped_ = false;

  Routine errands_{1h, [this] { run_errands(); }};
  Routine heartbeats_{heartbeat_interval, [this] { beat(); }};
};

Peers::Peers(NodeId self, uint64_t incarnation, wire::KeyPair keys, const std::string& endpoint,
             Mirror& mirror, TaskPool& pool)
    : state_(std::make_unique<State>(self, incarnation, std::move(keys), endpoint, mirror, pool)) {}

Peers::~Peers() = default;

uint16_t Peers::port() const { return state_->port; }
void Peers::start() { state_->start(); }
void Peers::stop() { state_->stop(); }
bool Peers::is_silent(NodeId node) const { return state_->is_silent(node); }

bool Peers::has_lease_from(NodeId node, uint64_t revision) const {
  return state_->has_lease_from(node, revision);
}

Peers::Clock::time_point Peers::end_of_lease_to(NodeId node) const { return state_->end_of_lease_to(node); }

uint64_t Peers::next_id() { return ++state_->last_id; }

void Peers::add_handler(std::string_view type, Handler handler, bool blocks) {
  state_->handlers[type] = {std::move(handler), blocks};
}

void Peers::transmit(NodeId node, uint64_t id, Buffer frame, Completion done) {
  state_->transmit(node, id, std::move(frame), std::move(done));
}

}  // namespace rowmill::cluster
