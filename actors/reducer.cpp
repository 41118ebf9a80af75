#include "actors/reducer.hpp"

#include "actors/engine/reduce_task.hpp"

namespace rowmill::actors {
namespace {

class Reducer final : public CrewMember {
 public:
  Reducer(caf::actor_config& config, Crew crew, uint32_t number)
      : CrewMember(config, std::move(crew)),
        number_(number),
        open_partitioners_(share().plan().workers * share().plan().lanes),
        task_(share(), number) {}

  caf::behavior make_behavior() override {
    return {
        [this](Inbound& inbound) { accept(inbound); },
        [this](Continue /*turn*/) { send(worker(), Finished{{{number_, task_.run()}}}); },
    };
  }

 private:
  void accept(Inbound& inbound) {
    Delivery& delivery = inbound.delivery;
    if (delivery.piece) {
      task_.add(std::move(*delivery.piece));
      send(worker(), Accepted{{}, {delivery.lane, number_, delivery.cost}, inbound.sender});
    } else if (--open_partitioners_ == 0) {
      send(worker(), AwaitsTurn{{}, number_});
    }
  }

  uint32_t number_;
  uint32_t open_partitioners_;
  engine::ReduceTask task_;
};

}  // namespace

caf::actor spawn_reducer(caf::actor_system& system, Crew crew, uint32_t number) {
  return system.spawn<Reducer>(std::move(crew), number);
}

}  // namespace rowmill::actors
