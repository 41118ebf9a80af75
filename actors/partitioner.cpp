#include "actors/partitioner.hpp"

#include <algorithm>

#include "actors/job_messages.hpp"

namespace rowmill::actors {
namespace {

// For each reducer.
constexpr size_t window_bytes = size_t{8} << 20;

class Partitioner final : public CrewMember {
 public:
  Partitioner(caf::actor_config& config, Crew crew, uint32_t lane)
      : CrewMember(config, std::move(crew)),
        lane_(lane),
        output_(share().job().value_width),
        outlets_(share().plan().reducers, Outlet(window_bytes)) {}

  caf::behavior make_behavior() override {
    return {
        [this](Records& records) {
          output_.add(records.task, std::move(records.batch));
          send(caf::actor_cast<caf::actor>(current_sender()), Credit{{}, records.cost});
        },
        [this](EndOfRecords /*end*/) { send(worker(), Mapped{output_.sample()}); },
        [this](const Shuffle& shuffle) {
          finder_.emplace(shuffle.bounds);
          advance();
        },
        [this](const Receipt& receipt) {
          outlets_[receipt.reducer].grant(receipt.cost);
          advance();
        },
    };
  }

 private:
  using Outlet = engine::Outlet<engine::Piece>;

  void advance() {
    while (release_all() && !output_.empty()) {
      for (engine::Piece& piece : output_.cut_next(*finder_)) {
        const size_t cost = piece.records.bytes();
        outlets_[piece.slice / (finder_->slices() / outlets_.size())].push(std::move(piece), cost);
      }
    }
    if (!std::ranges::all_of(outlets_, &Outlet::empty)) return;
    for (uint32_t reducer = 0; reducer < outlets_.size(); ++reducer) send(worker(), Delivery{lane_, reducer});
    quit();
  }

  // Returns whether nothing is left waiting.
  bool release_all() {
    for (uint32_t reducer = 0; reducer < outlets_.size(); ++reducer) {
      outlets_[reducer].release([&](engine::Piece piece, size_t cost) {
        send(worker(), Delivery{lane_, reducer, cost, std::move(piece)});
      });
    }
    return std::ranges::all_of(outlets_, &Outlet::empty);
  }

  uint32_t lane_;
  engine::MapOutput output_;
  std::optional<engine::SliceFinder> finder_;
  std::vector<Outlet> outlets_;
};

}  // namespace

caf::actor spawn_partitioner(caf::actor_system& system, Crew crew, uint32_t lane) {
  return system.spawn<Partitioner>(std::move(crew), lane);
}

}  // namespace rowmill::actors
