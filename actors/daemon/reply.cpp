#include "actors/daemon/reply.hpp"

#include <memory>
#include <mutex>

namespace rowmill::actors {

storage::Completion Reply::after(size_t parts, bool shows_progress) const {
  struct Outcome {
    std::mutex mutex;
    size_t done = 0;
    std::optional<Error> failure;
  };
  return [reply = *this, outcome = std::make_shared<Outcome>(), parts,
          shows_progress](std::optional<Error> failure) {
    const std::lock_guard lock(outcome->mutex);
    if (!outcome->failure) outcome->failure = std::move(failure);
    if (++outcome->done < parts) {
      if (shows_progress) reply.send(wire::WorkProgress{outcome->done, parts});
    } else if (outcome->failure) {
      reply.fail(*outcome->failure);
    } else {
      reply.send(wire::Done{});
    }
  };
}

}  // namespace rowmill::actors
