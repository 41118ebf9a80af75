// What the formats that `import` reads back whole have in common.
#pragma once

#include <string>
#include <vector>

#include "kernel/base/model.hpp"

namespace rowmill::command {

// A row goes on in another record once it has taken so much, because readers limit a record's size.
inline constexpr size_t full_record_bytes = size_t{32} << 20;

// The schema as lines of escaped text: F/versions=N, F/min-versions=N, F/ttl=SECONDS and F:Q=TYPE.
std::vector<std::string> declarations_of(const Schema& schema);

}  // namespace rowmill::command
