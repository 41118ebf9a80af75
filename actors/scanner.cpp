#include "actors/scanner.hpp"

#include "actors/engine/task_reader.hpp"

namespace rowmill::actors {
namespace {

class Scanner final : public Stage {
 public:
  Scanner(caf::actor_config& config, Crew crew, caf::actor mapper)
      : Stage(config, std::move(crew), std::move(mapper)), reader_(share()) {}

 private:
  bool produce() override {
    std::optional<Batch> batch = reader_.next();
    if (!batch) {
      end();
      return false;
    }
    pass_on(std::move(*batch), reader_.split());
    return true;
  }

  engine::TaskReader reader_;
};

}  // namespace

caf::actor spawn_scanner(caf::actor_system& system, Crew crew, caf::actor mapper) {
  return system.spawn<Scanner>(std::move(crew), std::move(mapper));
}

}  // namespace rowmill::actors
