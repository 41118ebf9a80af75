// How long a node keeps trying for a client, and what it says when it gives up.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "actors/cluster/view.hpp"

namespace rowmill::cluster {

inline constexpr std::chrono::seconds request_patience{20};

std::string waits_for_second_copy(const std::string& what);

// For a request that has been held up by `hindrance` for that long: nothing while there is hope. The error is
// `unavailable` if another node may do better.
std::optional<Error> give_up(const View& view, const std::optional<Error>& trouble_with_etcd,
                             std::chrono::steady_clock::duration waited, const std::string& hindrance);

}  // namespace rowmill::cluster
