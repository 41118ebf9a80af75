#pragma once

#include <cstdint>
#include <string_view>

namespace rowmill {

// XXH3, 64 bits, with the widest vector code that this processor has.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

}  // namespace rowmill
