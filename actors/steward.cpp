#include "actors/steward.hpp"

#include <chrono>

#include "actors/daemon/administration.hpp"
#include "actors/daemon/log.hpp"
#include "actors/job.hpp"

namespace rowmill::actors {
namespace {

constexpr std::chrono::seconds round_interval{1};

class Steward final : public caf::event_based_actor {
 public:
  Steward(caf::actor_config& config, const Node& node) : event_based_actor(config), node_(node) {}

  caf::behavior make_behavior() override {
    warm_up();
    delayed_send(this, round_interval, Continue{});
    return {
        [this](JobBegan /*job*/) { node_.history.save(); },
        [this](JobEnded job) {
          warm_up();
          if (node_.history.save()) node_.catalog.forget_decision(job.commit);
          make_round();
        },
        [this](Continue tick) {
          make_round();
          delayed_send(this, round_interval, tick);
        },
        [this](const Stop& /*stop*/) { quit(); },
    };
  }

 private:
  void warm_up() {
    if (!node_.on_demand) attempt([&] { node_.workers.warm_up(); });
  }

  void make_round() {
    attempt([&] { node_.catalog.settle(); });
    attempt([&] { node_.snapshots.settle(); });
    attempt([&] { node_.catalog.split_outgrown(node_.config.region_bytes); });
  }

  // A fault that lasts is logged once.
  void attempt(const std::function<void()>& work) {
    const std::optional<Error> failure = storage::attempt(work);
    if (failure && std::exchange(last_warning_, failure->what()) != failure->what())
      log_warning(last_warning_);
  }

  const Node& node_;
  std::string last_warning_;
};

}  // namespace

caf::actor spawn_steward(caf::actor_system& system, const Node& node) {
  return system.spawn<Steward, caf::detached>(node);
}

caf::actor spawn_errand(caf::actor_system& system, const Node& node, Asked<wire::Frame> asked) {
  const auto errand = [&node](const Asked<wire::Frame>& task) {
    task.reply.guard([&] { administer(node, task.request, task.reply); });
  };
  return system.spawn<caf::detached>(errand, std::move(asked));
}

}  // namespace rowmill::actors
