#include "actors/cluster/patience.hpp"

namespace rowmill::cluster {

namespace {

// On a node that is alone, or out of touch with etcd.
constexpr std::chrono::seconds short_patience{3};

}  // namespace

std::string waits_for_second_copy(const std::string& what) {
  return what +
         " is waiting for a second node, since a write needs two copies; `rowmill status` shows the nodes";
}

std::optional<Error> give_up(const View& view, const std::optional<Error>& trouble_with_etcd,
                             std::chrono::steady_clock::duration waited, const std::string& hindrance) {
  if (waited < short_patience) return std::nullopt;
  if (trouble_with_etcd) {
    const std::string trouble = trouble_with_etcd->what();
    return Error(ErrorCode::unavailable,
                 hindrance.find("etcd") != std::string::npos ? hindrance : hindrance + "; " + trouble);
  }
  if (waited < request_patience && view.up.size() >= storage::least_replicas) return std::nullopt;
  return Error(ErrorCode::failed, hindrance);
}

}  // namespace rowmill::cluster
