#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "client/library/recovery.hpp"
#include "client/library/remote.hpp"
#include "kernel/base/cell_page.hpp"
#include "kernel/base/random.hpp"
#include "kernel/wire/frame.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::client {

template <class Reply>
class Pending;

// Hears of a request that is still under way: a WorkProgress, or a JobStatus that has not ended.
using ProgressHandler = std::function<void(const wire::Frame&)>;

// What a caller does while it waits. `run` is called after each signal, each message that is not the reply
// and each `interval` of silence. It may send requests, or throw to end the wait.
struct WhileWaiting {
  std::function<void()> run;
  std::chrono::milliseconds interval{50};
};

// A region knows this many of a client's latest requests, and so can tell a retry of any of them.
inline constexpr uint64_t most_writes_in_flight = 1024;

// Requests to a store's daemon, many of them in flight. Used by one thread at a time.
class Connection {
 public:
  // Requests queue until something listens at `endpoint`. When the daemon has gone and a request needs one,
  // `rejoin` is to redial() and greet the next, or throw; each unanswered request then fares as its Recovery
  // says. Without `rejoin`, they and all later ones fail.
  explicit Connection(const std::string& endpoint, std::function<void()> rejoin = {});
  // Opens a session at one of the nodes, or throws within a few seconds. When that node is lost, silent or
  // `unavailable`, it goes on at another.
  explicit Connection(const Remote& remote);
  ~Connection();

  bool is_remote() const;

  // Returns at once, except that a write waits for those that are most_writes_in_flight requests older.
  // Throws `invalid`, having sent nothing, if the request is over max_request_bytes.
  template <class Request>
  Pending<typename Request::Reply> send(const Request& request, ProgressHandler progress = {}) {
    if constexpr (std::same_as<Request, wire::RunJob>) {
      if (request.token == 0) {
        Request marked = request;
        marked.token = random_id();
        return send(marked, std::move(progress));
      }
    }
    const uint64_t id = next_id();
    transmit(id, wire::encode(id, request), recovery_of<Request>(), std::move(progress));
    return {*this, id};
  }

  template <class Request>
  typename Request::Reply call(const Request& request, ProgressHandler progress = {}) {
    return send(request, std::move(progress)).wait();
  }

  // Whether it has lost a peer, whatever that had answered before.
  bool lost();
  // Starts over with a new socket.
  void redial();

 private:
  template <class Reply>
  friend class Pending;
  class State;

  uint64_t next_id();
  void transmit(uint64_t id, Buffer bytes, Recovery recovery, ProgressHandler progress);
  bool answered(uint64_t id);
  wire::Frame await(uint64_t id, const WhileWaiting& meanwhile);
  void forget(uint64_t id);

  std::unique_ptr<State> state_;
};

// A request in flight. It must not outlive its connection. Destroying it discards the reply; the daemon
// still carries out the request.
template <class Reply>
class Pending {
 public:
  Pending(Pending&& other) noexcept : connection_(other.connection_), id_(std::exchange(other.id_, 0)) {}
  Pending& operator=(Pending&& other) noexcept {
    std::swap(connection_, other.connection_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~Pending() { connection_->forget(id_); }

  // Whether wait() would return at once. Only wait() notices that the daemon has gone.
  bool ready() { return connection_->answered(id_); }

  // The reply, once. The daemon's Failure is thrown as an Error.
  Reply wait(const WhileWaiting& meanwhile = {}) {
    const wire::Frame frame = connection_->await(id_, meanwhile);
    auto reply = frame.as<Reply>();
    if constexpr (std::same_as<Reply, wire::Page>) {
      if (reply.cells.rows != 0) check_cell_page(reply.cells);
      reply.cells.owner = frame.owner();
    }
    return reply;
  }

 private:
  friend class Connection;
  Pending(Connection& connection, uint64_t id) : connection_(&connection), id_(id) {}

  Connection* connection_;
  uint64_t id_;
};

}  // namespace rowmill::client
