#include "client/library/recovery.hpp"

#include <fmt/format.h>

namespace rowmill::client {
namespace {

template <class Write>
Buffer marked(const wire::Frame& frame) {
  auto write = frame.as<Write>();
  if (!write.retry_of) write.retry_of = frame.id();
  return wire::encode(frame.id(), write);
}

}  // namespace

Buffer as_retry(const wire::Frame& write) {
  return write.is<wire::Mutate>() ? marked<wire::Mutate>(write) : marked<wire::Operate>(write);
}

Error daemon_lost(Recovery recovery, std::string_view reason) {
  if (reason.empty()) reason = "its log is daemon.log in the store's folder, or the output of serve";
  const auto lost = [&](ErrorCode code, std::string_view consequence) {
    return Error(code, fmt::format("the daemon went away {}; {}", consequence, reason));
  };
  switch (recovery) {
    case Recovery::repeat:
    case Recovery::detach:
      return lost(ErrorCode::unavailable, "before it answered");
    case Recovery::session:
      return lost(ErrorCode::unavailable, "and its scans ended with it, so scan again");
    case Recovery::job:
      return lost(ErrorCode::uncertain,
                  "during the job, so it is uncertain whether the output is whole or untouched");
    default:
      return lost(ErrorCode::uncertain,
                  "before it answered, so it is uncertain whether the request took effect");
  }
}

Error to_error(const wire::Failure& failure) {
  const Error error(failure.code, failure.message);
  return failure.code == ErrorCode::uncertain ? error.within("it is uncertain whether the write took effect")
                                              : error;
}

}  // namespace rowmill::client
