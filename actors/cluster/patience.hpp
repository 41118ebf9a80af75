// How long a node keeps trying for a client, and what it says when it gives up.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <rowmill/error.hpp>

namespace rowmill::cluster {

class Cluster;

inline constexpr std::chrono::seconds request_patience{20};

std::string waits_for_second_copy(const std::string& what);

// For a request that has been held up by `hindrance` for that long: nothing while there is hope. The error is
// `unavailable` if another node may do better.
std::optional<Error> give_up(Cluster& cluster, std::chrono::steady_clock::duration waited,
                             const std::string& hindrance);

}  // namespace rowmill::cluster
