#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/error.hpp>

#include <functional>
#include <memory>
#include <string>

#include "kernel/wire/frame.hpp"
#include "kernel/wire/keys.hpp"

namespace rowmill::wire {

// The other end of a connection, made by either side.
using Peer = std::string;

// The public key of a peer that came in through listen_securely(), as its handshake proved it. Empty for any
// other peer.
std::string_view public_key_of(const Peer& peer);

// A process's sockets, on a thread of their own. Any thread may call; frames to one peer keep their order.
class Transport {
 public:
  // Both run on the transport's thread and must not block. A frame that cannot be read reaches neither: its
  // sender gets a Failure with id 0.
  struct Handlers {
    std::function<void(const Peer&, Frame)> receive;
    // A peer that connected to us and has sent a frame is gone; or a connection of connect_securely() could
    // not be made, was refused or broke.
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

  // As listen(), and beside it, with CURVE on tcp://HOST:PORT. HOST may be a name, and either may be `*`.
  // Returns the endpoint as it was bound. `admits` runs on the transport's thread. The two share the lower
  // `max_held_bytes`. A frame above `max_frame_bytes` ends its connection before it is read.
  std::string listen_securely(const std::string& endpoint, const KeyPair& own,
                              std::function<bool(const std::string& public_key)> admits,
                              size_t max_held_bytes = SIZE_MAX, size_t max_frame_bytes = UINT32_MAX);
  // A new peer each time, which is one connection: no frame arrives after an earlier one was lost. It may be
  // sent a Probe.
  Peer connect_securely(const std::string& endpoint, const KeyPair& own, const std::string& server_key);
  // Closes a peer that was dialled, and drops its queue. A handler may still be called for what came before.
  void hang_up(const Peer& peer);

  // Never waits. A frame to a peer that is gone is dropped.
  void send(const Peer& peer, Buffer frame);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill::wire
