#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <string>

#include "plugins/gateways/thrift/codec.hpp"

namespace rowmill::thrift {

// The exceptions of the IDL, by their number in every call that declares them.
enum class Thrown : int16_t { failure = 1, bad_argument = 2, name_taken = 3 };

// An error as a client gets it. Any other that a handler throws becomes a `failure`.
class Refusal : public Error {
 public:
  Refusal(Thrown thrown, const std::string& message, ErrorCode code = ErrorCode::invalid)
      : Error(code, message), thrown_(thrown) {}

  // Programs look for the names of HBase's exceptions in the message, so the common ones are put first.
  static Refusal from(const std::exception& cause);

  Thrown thrown() const { return thrown_; }
  void write(Protocol* out) const;

 private:
  Thrown thrown_;
};

// For what HBase has and rowmill has not, where to ignore it would give a wrong result.
[[noreturn]] void refuse_feature(std::string_view feature);

// Runs `work`, whose `invalid` errors are the caller's fault.
template <class Work>
decltype(auto) checking_arguments(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid) throw;
    throw Refusal(Thrown::bad_argument, error.what());
  }
}

}  // namespace rowmill::thrift
