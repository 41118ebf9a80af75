#include "actors/cluster/patience.hpp"

#include "actors/cluster/cluster.hpp"

namespace rowmill::cluster {

namespace {

// On a node that is alone, or out of touch with etcd.
constexpr std::chrono::seconds short_patience{3};
// A node that is silent and still up after this is alive, and others may reach it.
constexpr std::chrono::seconds failover_patience{7};

}  // namespace

std::string waits_for_second_copy(const std::string& what) {
  return what +
         " is waiting for a second node, since a write needs two copies; `rowmill status` shows the nodes";
}

std::optional<Error> give_up(Cluster& cluster, std::chrono::steady_clock::duration waited,
                             const std::string& hindrance) {
  if (waited < short_patience) return std::nullopt;
  if (const std::optional<Error> trouble_with_etcd = cluster.trouble()) {
    const std::string trouble = trouble_with_etcd->what();
    return Error(ErrorCode::unavailable,
                 hindrance.find("etcd") != std::string::npos ? hindrance : hindrance + "; " + trouble);
  }
  const ViewPtr view = cluster.mirror().view();
  const auto is_cut_off = [&](const auto& node) { return cluster.peers().is_silent(node.first); };
  if (waited >= failover_patience && std::ranges::any_of(view->up, is_cut_off))
    return Error(ErrorCode::unavailable, hindrance);
  if (waited < request_patience && view->up.size() >= storage::least_replicas) return std::nullopt;
  return Error(ErrorCode::failed, hindrance);
}

}  // namespace rowmill::cluster
