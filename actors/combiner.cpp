#include "actors/combiner.hpp"

#include "actors/engine/combining_table.hpp"
#include "actors/engine/job_instance.hpp"

namespace rowmill::actors {
namespace {

class Combiner final : public Stage {
 public:
  Combiner(caf::actor_config& config, Crew crew, caf::actor partitioner)
      : Stage(config, std::move(crew), std::move(partitioner)), host_(share().tally()) {
    const rowmill_job& job = share().job();
    if (job.fold == nullptr || !share().plan().setup.combine) return;
    const auto fold = [this, &job](char* const* totals, const char* values, uint32_t size) {
      folding_ = values;
      host_.call(job.fold, totals, values, size);
    };
    const auto emit = [this](Batch totals) {
      share().count("COMBINE_OUTPUT_RECORDS", totals.rows);
      pass_on(std::move(totals), 0);
    };
    table_.emplace(job.value_width, share().plan().budget().table_bytes, fold, emit);
  }

 private:
  void process(const Records& records) override {
    if (!table_) return pass_on(records.batch, records.split);
    share().count("COMBINE_INPUT_RECORDS", records.batch.rows);
    host_.locate = [this, &records](uint32_t value) { return locate(records.batch, value); };
    table_->add(records.batch);
  }

  void finish() override {
    if (table_) table_->drain();
    table_.reset();
  }

  std::string locate(const Batch& records, uint32_t value) const {
    const ColumnView& values = records.columns[1];
    const auto row = static_cast<uint32_t>((folding_ - values.data) / values.width) + value;
    const engine::KeyShape shape = share().plan().declarations.key_shape();
    return "combining key " +
           engine::show_key(share().job(),
                            shape.own_part(shape.group_of(stored_value(records.columns[0], row))));
  }

  engine::PluginHost host_;
  std::optional<engine::CombiningTable> table_;
  const char* folding_ = nullptr;  // the first value of the call in progress
};

}  // namespace

caf::actor spawn_combiner(caf::actor_system& system, Crew crew, caf::actor partitioner) {
  return system.spawn<Combiner>(std::move(crew), std::move(partitioner));
}

}  // namespace rowmill::actors
