#include "actors/actor.hpp"

namespace rowmill::actors {

void configure_scheduler(caf::actor_system_config& config, size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
}

void on_failure(caf::scheduled_actor& actor, std::function<void(const Error&)> report) {
  const auto handle = [report = std::move(report)](caf::scheduled_actor* /*self*/,
                                                   std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& failure) {
      report(Error::from(failure));
    }
    return caf::make_error(caf::exit_reason::unhandled_exception);
  };
  actor.set_exception_handler(caf::scheduled_actor::exception_handler(handle));
}

}  // namespace rowmill::actors
