#include "actors/engine/job_instance.hpp"

#include "storage/attempt.hpp"

namespace rowmill::engine {
namespace {

// A batch whose keys are decoded if the job asks for them.
struct LentBatch {
  static const rowmill_column* read_keys(void* self) noexcept {
    auto& lent = *static_cast<LentBatch*>(self);
    try {
      lent.keys = lent.batch.keys();
      return &lent.keys;
    } catch (...) {
      lent.host.interrupt(std::current_exception());
      return nullptr;
    }
  }

  const Batch& batch;
  PluginHost& host;
  ColumnView keys{};
};

// An absent row has the code after the last.
uint32_t row_of_record(const Batch& batch, uint32_t record) {
  if (record < ROWMILL_BY_VALUE) return record;
  const ColumnView& column = batch.columns[0];
  for (uint32_t index = 0; index < batch.selected(); ++index) {
    const uint32_t row = batch.selection ? (*batch.selection)[index] : index;
    const uint32_t code = is_present(column, row) ? load<uint16_t>(column.codes, row) : column.values;
    if (code == record - ROWMILL_BY_VALUE) return row;
  }
  return 0;
}

}  // namespace

JobInstance::JobInstance(const rowmill_job& job, const JobSetup& setup, Tally& tally)
    : job_(job), host_(tally), instance_(nullptr, job.destroy) {
  declarations_.inputs.resize(setup.inputs.size());
  declarations_.has_fold = job.fold != nullptr;
  host_.on_declaration = [this, &setup](const rowmill_declaration& said) { declarations_.add(said, setup); };
  host_.activity = "in the job's constructor";
  void* instance = nullptr;
  // A job whose declaration was refused may have been made all the same.
  const std::optional<Error> failure =
      storage::attempt([&] { host_.call(job_.create, &AbiSetup(setup).get(), &instance); });
  instance_.reset(instance);
  if (failure) throw Error(*failure);
  declarations_.complete(setup);
}

JobInstance::~JobInstance() {
  host_.activity = "in the job's destructor";
  host_.watch([this] { instance_.reset(); });
}

void JobInstance::begin_task(rowmill_phase phase, uint32_t task, Outlets outlets) {
  host_.on_batch = std::move(outlets.emit);
  host_.on_cells = std::move(outlets.write);
  host_.on_lookup = std::move(outlets.look_up);
  host_.locate = nullptr;
  host_.activity = "in the job's setup";
  with_context(host_.activity, [&] { host_.call(job_.begin, instance_.get(), uint32_t{phase}, task); });
  host_.activity = phase == ROWMILL_MAPPING ? "mapping" : "reducing";
}

void JobInstance::map(const Batch& input, const rowmill_origin& origin,
                      const std::function<std::string(uint32_t)>& locate) {
  arrange_columns(input, declarations_.inputs[origin.input]);
  LentBatch lent{input, host_};
  const rowmill_batch given{.rows = input.rows,
                            .column_count = static_cast<uint32_t>(columns_.size()),
                            .columns = columns_.data(),
                            .selection = input.selection ? input.selection->data() : nullptr,
                            .selected = input.selected(),
                            .keys = LentBatch::read_keys,
                            .owner = &lent};
  host_.locate = [&](uint32_t record) { return locate(row_of_record(input, record)); };
  if (given.selected > 0) host_.call(job_.map, instance_.get(), &given, &origin);
}

void JobInstance::reduce(const rowmill_groups& groups) {
  host_.locate = [this, &groups](uint32_t group) {
    return groups.keys[group].size > 0 ? "reducing key " + show_key(job_, view(groups.keys[group]))
                                       : "reducing";
  };
  host_.call(job_.reduce, instance_.get(), &groups);
}

void JobInstance::end_task() {
  host_.locate = nullptr;
  host_.activity = "at the end of a task";
  with_context(host_.activity, [&] { host_.call(job_.end, instance_.get()); });
}

void JobInstance::arrange_columns(const Batch& input, const Reading& reading) {
  no_rows_.resize(std::max<size_t>(no_rows_.size(), input.rows / 8 + 1));
  columns_.assign(declarations_.slots, {.data = "", .present = no_rows_.data(), .values = input.rows});
  for (size_t column = 0; column < reading.slots.size(); ++column)
    columns_[reading.slots[column]] = input.columns[column];
  if (reading.cells_slot) columns_[*reading.cells_slot] = input.columns.back();
}

const rowmill_job& load_watched(const loader::PluginFile& plugin) {
  Tally unused;
  PluginHost host(unused);
  host.activity = "loading " + plugin.origin;
  return *host.watch([&] { return &loader::load_job(plugin); });
}

std::string show_key(const rowmill_job& job, std::string_view key) {
  Tally unused;
  PluginHost host(unused);
  std::string shown;
  host.on_item = [&shown](std::string_view text, uint64_t /*size*/) { shown = text; };
  host.call(job.show_key, to_abi(key));
  return shown;
}

std::vector<DeclaredParameter> describe_parameters(const rowmill_job& job) {
  Tally unused;
  PluginHost host(unused);
  Declarations declarations;
  host.on_declaration = [&](const rowmill_declaration& said) { declarations.add_parameter(said); };
  const rowmill_job_setup nothing{.reducers = 1, .describing = 1};
  void* instance = nullptr;
  if (!storage::attempt([&] { host.call(job.create, &nothing, &instance); })) job.destroy(instance);
  return declarations.parameters;
}

}  // namespace rowmill::engine
