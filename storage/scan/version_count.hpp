#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "storage/segment/segment.hpp"

namespace rowmill::storage {

// For each of `families`, the most versions that one column has in segments that are to be attached together,
// oldest first; left out if that is one or none. It reads no rows where the indexes show that.
std::map<std::string, uint32_t> count_versions(std::span<const std::shared_ptr<const Segment>> segments,
                                               std::span<const std::string> families, int64_t now);

}  // namespace rowmill::storage
