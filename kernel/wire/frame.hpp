// One message is one ZeroMQ frame: the MessagePack array [protocol version, id, type, body].
#pragma once

#include <cstdint>
#include <string_view>

#include "kernel/base/environment.hpp"
#include "kernel/base/pack.hpp"

namespace rowmill::wire {

inline constexpr uint64_t protocol_version = 1;
// The largest request that a daemon takes from a client.
inline constexpr size_t max_request_bytes = size_t{64} << 20;

template <class Message>
Buffer encode(uint64_t id, const Message& message) {
  Buffer bytes;
  Packer out(bytes);
  out.array(4);
  out.unsigned_integer(protocol_version);
  out.unsigned_integer(id);
  out.text(Message::message_type);
  pack(out, message);
  return bytes;
}

// A received message. Copies share its bytes.
class Frame {
 public:
  // Throws `invalid` if the bytes are not a frame of this protocol version.
  explicit Frame(SharedBytes bytes);

  uint64_t id() const { return id_; }
  std::string_view type() const { return type_; }
  size_t size() const { return bytes_.bytes.size(); }

  template <class Message>
  bool is() const {
    return type_ == Message::message_type;
  }

  // A Batch or string_view in the result points into the frame: keep owner() with it.
  template <class Message>
  Message as() const {
    Message message{};
    with_context([&] { return "malformed " + std::string(Message::message_type) + " message"; },
                 [&] { unpack(body(Message::message_type), message); });
    return message;
  }

  const std::shared_ptr<const void>& owner() const { return bytes_.owner; }

 private:
  PackedValue body(std::string_view expected_type) const;

  SharedBytes bytes_;
  PackedDocument document_;
  uint64_t id_ = 0;
  std::string_view type_;
};

}  // namespace rowmill::wire
