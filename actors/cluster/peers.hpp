#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "actors/cluster/mirror.hpp"
#include "actors/cluster/task_pool.hpp"
#include "kernel/wire/frame.hpp"
#include "kernel/wire/keys.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::cluster {

// A reply, or why there is none. A Batch or string_view in the reply points into the frame: keep `owner` with
// it.
template <class Reply>
struct Outcome {
  std::optional<Error> failure;
  Reply reply{};
  std::shared_ptr<const void> owner;
};

// The way back to the node that sent one request. Any thread may use it, once.
class Answer {
 public:
  Answer(NodeId asker, uint64_t id, std::function<void(Buffer)> send)
      : asker_(asker), id_(id), send_(std::move(send)) {}

  NodeId asker() const { return asker_; }
  template <class Message>
  void send(const Message& message) const {
    send_(wire::encode(id_, message));
  }
  void fail(const Error& error) const { send(wire::Failure{error.code(), error.what()}); }

 private:
  NodeId asker_;
  uint64_t id_;
  std::function<void(Buffer)> send_;
};

// Requests between the nodes of a cluster, on a port of their own. A node may ask itself. Requests to one
// node arrive in order, and if one is lost, so are all later ones that are unanswered. A request fails as
// `unavailable` if its node is down, restarts, or has been silent for some seconds; it may then have been
// carried out. Keep a message below a few megabytes, since heartbeats queue behind it. Any thread may call.
class Peers {
 public:
  using Clock = std::chrono::steady_clock;
  using Handler = std::function<void(const wire::Frame&, const Answer&)>;
  using Completion = std::function<void(std::optional<Error>, const wire::Frame*)>;

  // Binds `endpoint`.
  Peers(NodeId self, uint64_t incarnation, wire::KeyPair keys, const std::string& endpoint, Mirror& mirror,
        TaskPool& pool);
  ~Peers();

  uint16_t port() const;
  void start();
  // Fails the requests under way and all later ones. No handler starts after it returns.
  void stop();

  // Call these before start(). A handler that throws has answered with that.
  // This one runs on the transport's thread, in order of arrival, and must not block.
  template <class Request, class Handle>  // void(Request, const Answer&)
  void serve(const Handle& handle) {
    add_handler(
        Request::message_type,
        [handle](const wire::Frame& frame, const Answer& answer) { handle(frame.as<Request>(), answer); },
        false);
  }
  // The same, for a request that points into its frame.
  template <class Request>
  void serve_frames(Handler handle) {
    add_handler(Request::message_type, std::move(handle), false);
  }
  // This one has a thread of its own.
  template <class Request, class Handle>  // Request::Reply(Request, NodeId asker)
  void serve_blocking(const Handle& handle) {
    add_handler(
        Request::message_type,
        [handle](const wire::Frame& frame, const Answer& answer) {
          answer.send(handle(frame.as<Request>(), answer.asker()));
        },
        true);
  }

  // Never waits. `done` runs once, never within this call, and must not block.
  template <class Request, class Done>  // void(Outcome<Request::Reply>)
  void call(NodeId node, const Request& request, const Done& done) {
    const uint64_t id = next_id();
    transmit(node, id, wire::encode(id, request),
             [done](std::optional<Error> failure, const wire::Frame* frame) {
               Outcome<typename Request::Reply> outcome{std::move(failure)};
               try {
                 if (frame != nullptr) outcome = {{}, frame->as<typename Request::Reply>(), frame->owner()};
               } catch (const Error& malformed) {
                 outcome.failure = malformed;
               }
               done(std::move(outcome));
             });
  }
  template <class Request>
  std::future<Outcome<typename Request::Reply>> send(NodeId node, const Request& request) {
    using Result = Outcome<typename Request::Reply>;
    const auto promise = std::make_shared<std::promise<Result>>();
    call(node, request, [promise](Result outcome) { promise->set_value(std::move(outcome)); });
    return promise->get_future();
  }
  // Waits, and throws the failure. The reply must own its bytes.
  template <class Request>
  typename Request::Reply ask(NodeId node, const Request& request) {
    auto outcome = send(node, request).get();
    if (outcome.failure) throw Error(*outcome.failure);
    return std::move(outcome.reply);
  }

  // Whether it has missed its heartbeats for some seconds.
  bool is_silent(NodeId node) const;
  // Whether `node` has promised, and the promise still holds, to take over none of the regions that this node
  // leads in the view of `revision`.
  bool has_lease_from(NodeId node, uint64_t revision) const;
  // When the last such promise that this node has made to `node` has surely run out.
  Clock::time_point end_of_lease_to(NodeId node) const;

 private:
  class State;

  uint64_t next_id();
  void add_handler(std::string_view type, Handler handler, bool blocks);
  void transmit(NodeId node, uint64_t id, Buffer frame, Completion done);

  std::unique_ptr<State> state_;
};

}  // namespace rowmill::cluster
