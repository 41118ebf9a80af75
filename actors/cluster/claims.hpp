#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "storage/snapshot.hpp"

namespace rowmill::cluster {

// Lets one party at a time change this node's replica of a region: a term as its primary, one shipment from
// another primary, or the making or dropping of it. Any thread may call.
class Claims {
 public:
  // It lasts until its last copy has gone.
  using Claim = std::shared_ptr<const void>;

  // Null if the region is claimed.
  Claim try_claim(storage::RegionId region) {
    const std::lock_guard lock(state_->mutex);
    if (!state_->claimed.insert(region).second) return nullptr;
    return {state_.get(), [state = state_, region](const void* /*state*/) {
              const std::lock_guard releasing(state->mutex);
              state->claimed.erase(region);
            }};
  }

  bool are_all_released() const {
    const std::lock_guard lock(state_->mutex);
    return state_->claimed.empty();
  }

 private:
  struct State {
    std::mutex mutex;
    std::set<storage::RegionId> claimed;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace rowmill::cluster
