#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/error.hpp>

#include <functional>
#include <memory>
#include <string>

#include "kernel/wire/frame.hpp"

namespace rowmill::wire {

// The other end of a connection, made by either side.
using Peer = std::string;

// A process's sockets, on a thread of their own. Any thread may call; frames to one peer keep their order.
class Transport {
 public:
  // Both run on the transport's thread and must not block. A frame that cannot be read reaches neither: its
  // sender gets a Failure with id 0.
  struct Handlers {
    std::function<void(const Peer&, Frame)> receive;
    // A peer that connected to us and has sent a frame is gone.
    std::function<void(const Peer&)> lose = [](const Peer&) {};
  };

  Transport();
  // Gives queued frames a moment to leave.
  ~Transport();

  // Frames wait until this is called.
  void start(Handlers handlers);
  // No handler runs after it returns.
  void stop();

  // At most once. Throws if the address cannot be bound. While the frames received here that are still alive
  // pass `max_held_bytes` it reads no more, which slows their senders.
  void listen(const std::string& endpoint, size_t max_held_bytes = SIZE_MAX);
  Peer connect(const std::string& endpoint);

  // Never waits. A frame to a peer that is gone is dropped.
  void send(const Peer& peer, Buffer frame);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill::wire
