#include "actors/mapper.hpp"

#include "actors/engine/task_mapper.hpp"
#include "actors/job_messages.hpp"

namespace rowmill::actors {
namespace {

class Mapper final : public Stage {
 public:
  Mapper(caf::actor_config& config, Crew crew, caf::actor combiner)
      : Stage(config, std::move(crew), std::move(combiner)),
        tasks_(share(), [this](Batch output, uint32_t split) { pass_on(std::move(output), split); }) {}

 private:
  void process(const Records& input) override { tasks_.map(input.batch, input.split); }

  void finish() override {
    Finished finished{tasks_.finish()};
    if (share().plan().declarations.is_map_only()) send(worker(), std::move(finished));
  }

  engine::TaskMapper tasks_;
};

}  // namespace

caf::actor spawn_mapper(caf::actor_system& system, Crew crew, caf::actor combiner) {
  return system.spawn<Mapper>(std::move(crew), std::move(combiner));
}

}  // namespace rowmill::actors
