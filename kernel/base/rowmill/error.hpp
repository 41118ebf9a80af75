// Every failure is a thrown Error. It becomes a value only to cross a thread, a socket or the plugin ABI.
#pragma once

#include <cerrno>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace rowmill {

// The numbers are part of the wire protocol.
enum class ErrorCode {
  failed = 1,       // the system or a job failed
  invalid = 2,      // bad input
  not_found = 3,    // no such table, family, job or file
  conflict = 4,     // not in the state that the request needs
  damaged = 5,      // stored bytes are not what was written
  unavailable = 6,  // the daemon is gone or ending
  uncertain = 7,    // a write may or may not have taken effect
  denied = 8,       // the caller's key or role does not allow it
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  // Any exception as an Error.
  static Error from(const std::exception& cause) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    return error != nullptr ? *error : Error(ErrorCode::failed, cause.what());
  }

  // "ATTEMPT: REASON" for a failed system call.
  static Error from_errno(std::string_view attempt, int number = errno) {
    return {number == ENOENT ? ErrorCode::not_found : ErrorCode::failed,
            std::string(attempt) + ": " + std::generic_category().message(number)};
  }

  ErrorCode code() const { return code_; }
  Error within(std::string_view context) const { return {code_, std::string(context) + ": " + what()}; }

 private:
  ErrorCode code_;
};

// Runs `work`, and puts `context` before the message of whatever it throws. `context` is text, or a
// function that makes the text when it is needed.
template <class Context, class Work>
decltype(auto) with_context(const Context& context, Work&& work) {
  try {
    return work();
  } catch (const std::exception& cause) {
    if constexpr (std::is_invocable_v<Context>) {
      throw Error::from(cause).within(context());
    } else {
      throw Error::from(cause).within(context);
    }
  }
}

}  // namespace rowmill
