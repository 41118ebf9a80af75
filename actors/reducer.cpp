#include "actors/reducer.hpp"

#include <map>

#include "actors/engine/grouper.hpp"

namespace rowmill::actors {
namespace {

class Reducer final : public CrewMember {
 public:
  Reducer(caf::actor_config& config, Crew crew, uint32_t number)
      : CrewMember(config, std::move(crew)),
        number_(number),
        open_partitioners_(share().plan().workers * share().plan().lanes),
        job_(share().job(), share().plan().setup, share().tally()) {}

  caf::behavior make_behavior() override {
    return {
        [this](Inbound& inbound) { accept(inbound); },
        [this](Continue /*go*/) { slices_.empty() ? finish() : reduce_first_slice(); },
    };
  }

 private:
  void accept(Inbound& inbound) {
    Delivery& delivery = inbound.delivery;
    if (delivery.piece) {
      count("REDUCE_SHUFFLE_BYTES", delivery.cost);
      count("REDUCE_INPUT_RECORDS", delivery.piece->records.rows);
      slices_[delivery.piece->slice].push_back(std::move(*delivery.piece));
      send(worker(), Accepted{{}, {delivery.lane, number_, delivery.cost}, inbound.sender});
    } else if (--open_partitioners_ == 0) {
      sink_ = share().open_sink(number_);
      send(this, Continue{});
    }
  }

  void reduce_first_slice() {
    grouper_.group(slices_.begin()->second, [this](const rowmill_groups& groups) {
      job_.reduce(groups, *sink_);
      count("REDUCE_INPUT_GROUPS", groups.count);
    });
    slices_.erase(slices_.begin());
    share().finish_step();
    send(this, Continue{});
  }

  void finish() {
    const engine::Sink::Written written = sink_->finish();
    count("OUTPUT_ROWS", written.rows);
    count("OUTPUT_CELLS", written.cells);
    send(worker(), Reduced{{{number_, written.files}}, {}});
  }

  uint32_t number_;
  uint32_t open_partitioners_;
  engine::JobInstance job_;
  std::map<uint32_t, std::vector<engine::Piece>> slices_;
  engine::Grouper grouper_;
  std::unique_ptr<engine::Sink> sink_;
};

}  // namespace

caf::actor spawn_reducer(caf::actor_system& system, Crew crew, uint32_t number) {
  return system.spawn<Reducer>(std::move(crew), number);
}

}  // namespace rowmill::actors
