#include "plugins/gateways/thrift/channel.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>

#include <chrono>

namespace rowmill::thrift {
namespace {

namespace protocols = apache::thrift::protocol;

constexpr size_t frame_header_bytes = sizeof(uint32_t);
constexpr uint8_t binary_mark = 0x80;
constexpr uint8_t compact_mark = 0x82;
constexpr size_t least_read_bytes = size_t{16} << 10;
// A larger buffer is given up after its message.
constexpr size_t most_kept_bytes = size_t{4} << 20;
constexpr timeval stall_limit{.tv_sec = 60};
constexpr timeval linger_limit{.tv_sec = 2};

// Generated code makes room for a whole list before it reads the first entry.
template <class Base>
class Wary final : public Base {
 public:
  explicit Wary(const std::shared_ptr<Channel>& channel, int32_t max_string_bytes, auto... more)
      : Base(channel, max_string_bytes, max_entries(SIZE_MAX), more...), channel_(*channel) {}

  uint32_t readListBegin_virt(protocols::TType& type, uint32_t& size) override {
    const uint32_t bytes = Base::readListBegin(type, size);
    channel_.admit_entries(size);
    return bytes;
  }

  uint32_t readMapBegin_virt(protocols::TType& key, protocols::TType& value, uint32_t& size) override {
    const uint32_t bytes = Base::readMapBegin(key, value, size);
    channel_.admit_entries(size);
    return bytes;
  }

 private:
  Channel& channel_;
};

template <class T>
void set_option(int socket, int level, int name, const T& value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

Error too_large(std::string_view what, size_t limit) {
  return {
      ErrorCode::invalid,
      fmt::format("the {} is over the limit of {} bytes; use smaller batches, or raise thrift-max-message",
                  what, limit)};
}

}  // namespace

Channel::Channel(Descriptor socket, size_t max_message_bytes)
    : TVirtualTransport(std::make_shared<apache::thrift::TConfiguration>(INT32_MAX)),
      socket_(std::move(socket)),
      max_message_bytes_(max_message_bytes) {
  set_option(socket_.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket_.get(), IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(stall_limit.tv_sec));
  set_option(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, stall_limit);
  set_option(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, stall_limit);
}

// The binary protocol's old form has no mark: it starts with the length of the call's name, and that name.
void Channel::detect() {
  receive(1, true);
  receive(frame_header_bytes + 1, false);
  const auto first = static_cast<uint8_t>(input_.view()[0]);
  const auto fifth = static_cast<uint8_t>(input_.view()[frame_header_bytes]);
  const bool marked = first == binary_mark || first == compact_mark;
  framed_ = !marked && (fifth == binary_mark || fifth == compact_mark || fifth == 0);
  compact_ = (framed_ ? fifth : first) == compact_mark;
  if (!marked && !framed_ && first != 0) {
    throw Error(
        ErrorCode::invalid,
        "a client does not speak Thrift's binary or compact protocol; HTTP, TLS and SASL are not served");
  }
}

std::unique_ptr<Protocol> Channel::protocol_of(const std::shared_ptr<Channel>& channel) {
  const auto limit = static_cast<int32_t>(channel->max_message_bytes_);
  if (channel->compact_) return std::make_unique<Wary<protocols::TCompactProtocolT<Channel>>>(channel, limit);
  return std::make_unique<Wary<protocols::TBinaryProtocolT<Channel>>>(channel, limit, /*strict_read=*/false,
                                                                      /*strict_write=*/true);
}

void Channel::begin_request() {
  receive(next_ + 1, true);
  size_t size = max_message_bytes_;
  if (framed_) {
    receive(next_ + frame_header_bytes, false);
    size = be32toh(load<uint32_t>(input_.data() + next_));
    next_ += frame_header_bytes;
  }
  start_ = next_;
  bound_ = start_ + size;
  readable_ = std::min(bound_, input_.size());
  entries_ = 0;
}

void Channel::check_frame() const {
  if (bound_ - start_ > max_message_bytes_) throw too_large("request", max_message_bytes_);
}

void Channel::rewind(size_t offset) {
  next_ = start_ + offset;
  entries_ = 0;
}

void Channel::admit_entries(size_t entries) {
  entries_ += entries;
  if (entries_ > max_entries(max_message_bytes_))
    throw protocols::TProtocolException(protocols::TProtocolException::SIZE_LIMIT);
  require(entries);
}

void Channel::end_request() {
  if (framed_) {
    require(bound_ - next_);
    next_ = bound_;
  }
  // Requests that were sent ahead stay where they are, unless moving them is cheap.
  const size_t ahead = input_.size() - next_;
  if (ahead > next_) return;
  if (input_.size() > most_kept_bytes) {
    Buffer rest;
    rest.append(input_.view().substr(next_));
    input_ = std::move(rest);
  } else {
    std::memmove(input_.data(), input_.data() + next_, ahead);
    input_.resize(ahead);
  }
  start_ = next_ = readable_ = 0;
}

void Channel::begin_reply() { output_.resize(frame_header_bytes); }

void Channel::send_reply() {
  const size_t size = output_.size() - frame_header_bytes;
  if (size > max_message_bytes_) throw too_large("reply", max_message_bytes_);
  store(output_.data(), 0, htobe32(static_cast<uint32_t>(size)));
  for (std::string_view rest = output_.view().substr(framed_ ? 0 : frame_header_bytes); !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) throw Hangup();
    rest.remove_prefix(static_cast<size_t>(sent));
  }
  if (size > most_kept_bytes) output_ = Buffer();
}

void Channel::linger() {
  ::shutdown(socket(), SHUT_WR);
  input_ = Buffer();
  set_option(socket(), SOL_SOCKET, SO_RCVTIMEO, linger_limit);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(stall_limit.tv_sec);
  while (::recv(socket(), nullptr, most_kept_bytes, MSG_TRUNC) > 0 &&
         std::chrono::steady_clock::now() < end) {
  }
}

void Channel::await(size_t size) {
  if (size > bound_ - next_ || next_ + size - start_ > max_message_bytes_) {
    check_frame();
    throw framed_ ? Error(ErrorCode::invalid, "the request does not end within its frame")
                  : too_large("request", max_message_bytes_);
  }
  receive(next_ + size, false);
  readable_ = std::min(bound_, input_.size());
}

void Channel::receive(size_t size, bool patiently) {
  while (input_.size() < size) {
    const size_t had = input_.size();
    const size_t room = std::clamp(had, least_read_bytes, most_kept_bytes);
    const ssize_t got = TEMP_FAILURE_RETRY(::recv(socket(), input_.extend(room), room, 0));
    input_.resize(had + static_cast<size_t>(std::max<ssize_t>(got, 0)));
    const bool is_idle = patiently && got < 0 && errno == EAGAIN;
    if (got <= 0 && !is_idle) throw Hangup();
  }
}

}  // namespace rowmill::thrift
