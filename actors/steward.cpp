#include "actors/steward.hpp"

#include <chrono>

#include "actors/daemon/administration.hpp"
#include "actors/daemon/log.hpp"
#include "actors/job.hpp"

namespace rowmill::actors {
namespace {

constexpr std::chrono::seconds retry_interval{1};

template <class Work>
void attempt(const Work& work) {
  try {
    work();
  } catch (const std::exception& failure) {
    log_warning(failure.what());
  }
}

caf::behavior steward(caf::event_based_actor* self, const Node* node) {
  const auto warm_up = [node] {
    if (!node->on_demand) attempt([&] { node->workers.warm_up(); });
  };
  warm_up();
  self->delayed_send(self, retry_interval, Continue{});
  return {
      [node](const Asked<wire::Frame>& asked) {
        asked.reply.guard([&] { administer(*node, asked.request, asked.reply); });
      },
      [node, warm_up](JobEnded /*job*/) {
        warm_up();
        node->history.save();
      },
      [self](const Stop& /*stop*/) { self->quit(); },
      [self, node](Continue tick) {
        attempt([&] { node->catalog.finish_commits(); });
        self->delayed_send(self, retry_interval, tick);
      },
  };
}

}  // namespace

caf::actor spawn_steward(caf::actor_system& system, const Node& node) {
  return system.spawn<caf::detached>(steward, &node);
}

}  // namespace rowmill::actors
