#include "actors/mapper.hpp"

namespace rowmill::actors {
namespace {

class Mapper final : public Stage {
 public:
  Mapper(caf::actor_config& config, Crew crew, caf::actor combiner)
      : Stage(config, std::move(crew), std::move(combiner)),
        job_(share().job(), share().plan().setup, share().tally()) {}

 private:
  void process(const Records& input) override {
    const auto emit = [&](Batch output) { pass_on(std::move(output), input.task); };
    job_.map(input.batch, emit, [&](uint32_t row) { return share().locate(input.task, input.batch, row); });
    count("MAP_INPUT_RECORDS", input.batch.selected());
  }

  engine::JobInstance job_;
};

}  // namespace

caf::actor spawn_mapper(caf::actor_system& system, Crew crew, caf::actor combiner) {
  return system.spawn<Mapper>(std::move(crew), std::move(combiner));
}

}  // namespace rowmill::actors
