// Failures as values, for work whose caller is on another thread.
#pragma once

#include <rowmill/error.hpp>

#include <functional>
#include <optional>

namespace rowmill::storage {

// Called once, on any thread, when work has ended: with nothing if it succeeded. It must not block.
using Completion = std::function<void(std::optional<Error>)>;

// What `work` throws, if anything.
template <class Work>
std::optional<Error> attempt(Work&& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::exception& cause) {
    return Error::from(cause);
  }
}

}  // namespace rowmill::storage
