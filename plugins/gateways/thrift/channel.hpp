#pragma once

#include <thrift/protocol/TProtocol.h>
#include <thrift/transport/TVirtualTransport.h>

#include <rowmill/buffer.hpp>
#include <rowmill/error.hpp>

#include <algorithm>
#include <cstring>
#include <memory>

#include "kernel/base/descriptor.hpp"

namespace rowmill::thrift {

using Protocol = apache::thrift::protocol::TProtocol;

// Of all the lists and maps in a request. An entry of one byte can take 350 in memory, while those of a real
// batch take 16 or more on the wire.
constexpr size_t max_entries(size_t max_message_bytes) {
  return std::min<size_t>(max_message_bytes / 16, 2'000'000);
}

// The peer has gone, or has stalled in the middle of a message.
class Hangup : public Error {
 public:
  Hangup() : Error(ErrorCode::unavailable, "the connection was lost") {}
};

// One client's socket, as a Thrift transport that is framed or not as the client is. Unlike Thrift's own
// transports it takes memory only for bytes that have arrived, bounds a message that has no frame, and can
// read a part of a message again. It throws `invalid` at a message past a limit.
class Channel : public apache::thrift::transport::TVirtualTransport<Channel> {
 public:
  Channel(Descriptor socket, size_t max_message_bytes);

  int socket() const { return socket_.get(); }

  // Waits for the first bytes, which show the transport and the protocol. Throws if they are not Thrift.
  void detect();
  // A new one, which remembers nothing of a message that failed.
  static std::unique_ptr<Protocol> protocol_of(const std::shared_ptr<Channel>& channel);

  // Waits for as long as the client likes.
  void begin_request();
  // Throws if the frame is too large. This can wait for the call's name, which the refusal must repeat.
  void check_frame() const;
  size_t request_bytes() const { return next_ - start_; }
  // Goes back to where request_bytes() was `offset`.
  void rewind(size_t offset);
  // Returns once a list or map of that many entries can be real, so that room may be made for it.
  void admit_entries(size_t entries);
  void end_request();

  // Drops whatever has been written and not sent.
  void begin_reply();
  void send_reply();
  // Ends the connection so that a client that is still sending gets to read the last reply.
  void linger();

  // Thrift's protocols call these by name.
  // NOLINTBEGIN(readability-identifier-naming)
  uint32_t readAll(uint8_t* bytes, uint32_t size) {
    require(size);
    std::memcpy(bytes, input_.data() + next_, size);
    next_ += size;
    return size;
  }
  // NOLINTEND(readability-identifier-naming)
  // With `spare`, the protocol is only looking ahead, perhaps past the message's end.
  const uint8_t* borrow(const uint8_t* spare, const uint32_t* size) {
    if (spare != nullptr && *size > readable_ - next_) return nullptr;
    require(*size);
    return reinterpret_cast<const uint8_t*>(input_.data() + next_);
  }
  void consume(uint32_t size) { next_ += size; }
  void write(const uint8_t* bytes, uint32_t size) { std::memcpy(output_.extend(size), bytes, size); }

 private:
  void require(size_t size) {
    if (size > readable_ - next_) [[unlikely]]
      await(size);
  }
  void await(size_t size);
  // Until the input has `size` bytes.
  void receive(size_t size, bool patiently);

  Descriptor socket_;
  size_t max_message_bytes_;
  bool framed_ = false;
  bool compact_ = false;
  Buffer input_;
  Buffer output_;
  // Places in the input.
  size_t start_ = 0;
  size_t next_ = 0;
  size_t readable_ = 0;  // the lesser of `bound_` and what has arrived
  size_t bound_ = 0;     // the frame's end, or the furthest that the message may reach
  size_t entries_ = 0;   // of the lists and maps read so far
};

}  // namespace rowmill::thrift
