#pragma once

#include <cstdint>
#include <random>

namespace rowmill {

// For names that must not repeat, in this process or any other.
inline uint64_t random_id() {
  std::random_device source("/dev/urandom");
  return std::uniform_int_distribution<uint64_t>(1)(source);
}

}  // namespace rowmill
