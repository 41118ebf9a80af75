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

Error lost(ErrorCode code, std::string_view consequence) {
  return {code, fmt::format("the daemon went away {}; its log is daemon.log in the store's folder, or the "
                            "output of serve",
                            consequence)};
}

}  // namespace

Buffer as_retry(const wire::Frame& write) {
  return write.is<wire::Mutate>() ? marked<wire::Mutate>(write) : marked<wire::Operate>(write);
}

Error daemon_lost(Recovery recovery) {
  switch (recovery) {
    case Recovery::repeat:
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
