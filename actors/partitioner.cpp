#include "actors/partitioner.hpp"

#include <algorithm>

#include "actors/engine/map_output.hpp"
#include "actors/job_messages.hpp"

namespace rowmill::actors {
namespace {

constexpr size_t max_window_bytes = size_t{8} << 20;

engine::MapOutput open_output(engine::JobShare& share, uint32_t lane) {
  const engine::LaneBudget budget = share.plan().budget();
  return {{.value_width = share.job().value_width,
           .lane = share.worker() * share.plan().lanes + lane,
           .held_bytes = budget.held_bytes,
           .run_weight = budget.run_weight},
          share.open_spill()};
}

// For each reducer.
size_t window_bytes(const engine::JobPlan& plan) {
  return std::clamp<size_t>(plan.budget().backlog_bytes / plan.setup.reducers, 1, max_window_bytes);
}

class Partitioner final : public CrewMember {
 public:
  Partitioner(caf::actor_config& config, Crew crew, uint32_t lane)
      : CrewMember(config, std::move(crew)),
        lane_(lane),
        output_(open_output(share(), lane)),
        outlets_(share().plan().setup.reducers, Outlet(window_bytes(share().plan()))) {}

  caf::behavior make_behavior() override {
    return {
        [this](Records& records) {
          output_.add(records.split, std::move(records.batch));
          send(caf::actor_cast<caf::actor>(current_sender()), Credit{{}, records.cost});
        },
        [this](EndOfRecords /*end*/) {
          const engine::JobPlan& plan = share().plan();
          if (output_.spilled_records() > 0) output_.spill_all();
          send(worker(), Mapped{output_.survey(plan.declarations.key_shape(), plan.setup.reducers)});
        },
        [this](const Shuffle& shuffle) {
          if (shuffle.slicing.merges) output_.spill_all();
          share().count("SPILLED_RECORDS", output_.spilled_records());
          finder_.emplace(shuffle.slicing.bounds);
          reducers_ = shuffle.slicing.reducers;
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
        outlets_[reducers_[piece.slice]].push(std::move(piece), cost);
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
  std::vector<uint32_t> reducers_;  // by slice
  std::vector<Outlet> outlets_;
};

}  // namespace

caf::actor spawn_partitioner(caf::actor_system& system, Crew crew, uint32_t lane) {
  return system.spawn<Partitioner>(std::move(crew), lane);
}

}  // namespace rowmill::actors
