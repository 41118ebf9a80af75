#include "plugins/gateways/thrift/conversation.hpp"

#include <fmt/format.h>
#include <thrift/TApplicationException.h>

#include <rowmill/text.hpp>

#include <unordered_map>

#include "plugins/gateways/thrift/channel.hpp"
#include "plugins/gateways/thrift/method.hpp"
#include "plugins/gateways/thrift/refusal.hpp"
#include "plugins/gateways/thrift/session.hpp"

namespace rowmill::thrift {
namespace {

using apache::thrift::TApplicationException;
using apache::thrift::protocol::TMessageType;
using apache::thrift::protocol::TProtocolException;

// The compact protocol keeps a buffer as large as the largest string that it has read.
constexpr size_t large_request_bytes = size_t{1} << 20;

struct Namesakes {
  std::optional<Method> thrift1;
  std::optional<Method> thrift2;
};

const std::unordered_map<std::string_view, Namesakes>& methods() {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, Namesakes> all;
    for (const Method& method : thrift1_methods()) all[method.name].thrift1 = method;
    for (const Method& method : thrift2_row_methods()) all[method.name].thrift2 = method;
    for (const Method& method : thrift2_admin_methods()) all[method.name].thrift2 = method;
    return all;
  }();
  return by_name;
}

class Conversation final : public Exchange {
 public:
  Conversation(Gateway& gateway, Descriptor socket)
      : channel_(std::make_shared<Channel>(std::move(socket), gateway.limits().message_bytes)),
        session_(gateway, channel_->socket()) {}

  void run() {
    channel_->detect();
    while (true) {
      if (!protocol_) protocol_ = Channel::protocol_of(channel_);
      channel_->begin_request();
      try {
        answer();
      } catch (const Hangup&) {
        throw;
      } catch (const std::exception& cause) {
        give_up(cause);
      }
      session_.rest();
    }
  }

  void read_arguments(const std::function<bool(Protocol&, int16_t, WireType)>& read) override {
    for_each_argument([&](int16_t number, WireType type) {
      if (number <= 0 || !read(*protocol_, number, type)) protocol_->skip(type);
      return true;
    });
    end_request();
  }

  Session& session() override { return session_; }

  void reply(const std::function<void(StructWriter&)>& write) override {
    send(TMessageType::T_REPLY, [&] {
      StructWriter result(*protocol_);
      write(result);
      result.end();
    });
  }

 private:
  void answer() {
    TMessageType kind{};
    name_.clear();
    request_is_read_ = false;
    protocol_->readMessageBegin(name_, kind, sequence_);
    if (kind != TMessageType::T_CALL) throw Error(ErrorCode::invalid, "the message is not a call");
    channel_->check_frame();
    arguments_offset_ = channel_->request_bytes();

    const auto found = methods().find(name_);
    if (found == methods().end()) {
      return skip_and_complain(TApplicationException::UNKNOWN_METHOD,
                               "rowmill does not support the Thrift call " + quote(name_));
    }
    try {
      choose(found->second).serve(*this);
    } catch (const Hangup&) {
      throw;
    } catch (const TProtocolException& fault) {
      if (fault.getType() != TProtocolException::INVALID_DATA) throw;
      skip_and_complain(TApplicationException::PROTOCOL_ERROR,
                        name_ + ": an argument has the wrong type, or lacks a required field");
    } catch (const std::exception& cause) {
      if (!request_is_read_) throw;
      const Refusal refusal = Refusal::from(cause);
      reply([&](StructWriter& result) { result.field(static_cast<int16_t>(refusal.thrown()), refusal); });
    }
  }

  // Where nothing tells them apart, the connection keeps to the service that it used last.
  const Method& choose(const Namesakes& namesakes) {
    if (!namesakes.thrift1 || !namesakes.thrift2) {
      speaks_thrift2_ = namesakes.thrift2.has_value();
    } else if (const Telltale telltale = namesakes.thrift2->telltale; telltale.number != 0) {
      speaks_thrift2_ = false;
      for_each_argument([&](int16_t number, WireType type) {
        speaks_thrift2_ = number == telltale.number && type == telltale.type;
        // The compact protocol holds on to a bool until it is read.
        if (number != telltale.number || type == WireType::T_BOOL) protocol_->skip(type);
        return number != telltale.number;
      });
      channel_->rewind(arguments_offset_);
    }
    return speaks_thrift2_ ? *namesakes.thrift2 : *namesakes.thrift1;
  }

  // Until `take` returns false.
  template <class Take>
  void for_each_argument(const Take& take) {
    std::string unnamed;
    WireType type{};
    int16_t number = 0;
    protocol_->readStructBegin(unnamed);
    do {
      protocol_->readFieldBegin(unnamed, type, number);
    } while (type != WireType::T_STOP && take(number, type));
    protocol_->readStructEnd();
  }

  void end_request() {
    const bool was_large = channel_->request_bytes() > large_request_bytes;
    channel_->end_request();
    request_is_read_ = true;
    if (was_large) protocol_ = Channel::protocol_of(channel_);
  }

  void skip_and_complain(TApplicationException::TApplicationExceptionType type, const std::string& message) {
    protocol_ = Channel::protocol_of(channel_);
    channel_->rewind(arguments_offset_);
    protocol_->skip(WireType::T_STRUCT);
    end_request();
    complain(type, message);
  }

  void complain(TApplicationException::TApplicationExceptionType type, const std::string& message) {
    send(TMessageType::T_EXCEPTION, [&] { TApplicationException(type, message).write(protocol_.get()); });
  }

  // Where this request ends cannot be known, so no other can be read.
  [[noreturn]] void give_up(const std::exception& cause) {
    std::string reason = cause.what();
    if (const auto* fault = dynamic_cast<const TProtocolException*>(&cause)) {
      if (fault->getType() == TProtocolException::DEPTH_LIMIT) reason = "the request is nested too deeply";
      if (fault->getType() == TProtocolException::SIZE_LIMIT) {
        const size_t limit = session_.gateway().limits().message_bytes;
        reason = fmt::format(
            "the request is over the limit of {} bytes or {} list and map entries; use smaller batches",
            limit, max_entries(limit));
      }
    }
    session_.close_scanners();
    protocol_ = Channel::protocol_of(channel_);
    complain(TApplicationException::PROTOCOL_ERROR, reason);
    channel_->linger();
    throw Error(ErrorCode::invalid, reason).within("call " + quote(name_));
  }

  template <class Write>
  void send(TMessageType kind, const Write& write_body) {
    channel_->begin_reply();
    protocol_->writeMessageBegin(name_, kind, sequence_);
    write_body();
    protocol_->writeMessageEnd();
    channel_->send_reply();
  }

  std::shared_ptr<Channel> channel_;
  std::unique_ptr<Protocol> protocol_;
  Session session_;
  bool speaks_thrift2_ = true;
  // Of the present request.
  std::string name_;
  int32_t sequence_ = 0;
  size_t arguments_offset_ = 0;
  bool request_is_read_ = false;
};

}  // namespace

void converse(Gateway& gateway, Descriptor socket) {
  try {
    Conversation(gateway, std::move(socket)).run();
  } catch (const Hangup&) {  // NOLINT(bugprone-empty-catch): that is how every conversation ends
  }
}

}  // namespace rowmill::thrift
