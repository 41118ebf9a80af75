// What the job and format SDKs share: the host's callbacks, and the guard that stops exceptions at the ABI.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string_view>

namespace rowmill::detail {

// Runs `work` and reports whatever it throws.
template <class Work>
int guarded(const rowmill_host* host, Work&& work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& failure) {
    host->fail(host->self, to_abi(failure.what()));
  } catch (...) {
    host->fail(host->self, to_abi("the plugin threw something that is not a std::exception"));
  }
  return 1;
}

// Takes what a callback returned. The host reports its own reason, whatever becomes of the exception.
inline void heed(int status) {
  if (status != 0) throw Error(ErrorCode::failed, "the job is failing");
}

// The `release` function of a batch whose owner was made with new.
template <class Owner>
void release(void* owner) {
  delete static_cast<Owner*>(owner);
}

inline std::optional<std::string_view> find_value(std::span<const rowmill_pair> pairs,
                                                  std::string_view name) {
  for (const rowmill_pair& pair : pairs) {
    if (view(pair.name) == name) return view(pair.value);
  }
  return std::nullopt;
}

}  // namespace rowmill::detail
