#include "actors/combiner.hpp"

#include "actors/engine/combining_table.hpp"

namespace rowmill::actors {
namespace {

constexpr size_t table_bytes = size_t{256} << 20;

class Combiner final : public Stage {
 public:
  Combiner(caf::actor_config& config, Crew crew, caf::actor partitioner)
      : Stage(config, std::move(crew), std::move(partitioner)), host_(share().tally()) {
    const rowmill_job& job = share().job();
    if (job.fold == nullptr || !share().plan().setup.combine) return;
    const auto fold = [this, &job](char* const* totals, const char* values, uint32_t size) {
      host_.call(job.fold, totals, values, size);
    };
    const auto emit = [this](Batch totals) {
      count("COMBINE_OUTPUT_RECORDS", totals.rows);
      pass_on(std::move(totals), 0);
    };
    table_.emplace(job.value_width, table_bytes, fold, emit);
  }

 private:
  void process(const Records& records) override {
    if (!table_) return pass_on(records.batch, records.task);
    count("COMBINE_INPUT_RECORDS", records.batch.rows);
    table_->add(records.batch);
  }

  void finish() override {
    if (table_) table_->drain();
    table_.reset();
  }

  engine::PluginHost host_;
  std::optional<engine::CombiningTable> table_;
};

}  // namespace

caf::actor spawn_combiner(caf::actor_system& system, Crew crew, caf::actor partitioner) {
  return system.spawn<Combiner>(std::move(crew), std::move(partitioner));
}

}  // namespace rowmill::actors
