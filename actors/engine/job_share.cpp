#include "actors/engine/job_share.hpp"

#include <fmt/format.h>

#include "actors/engine/job_instance.hpp"

namespace rowmill::engine {

JobShare::JobShare(JobPlan plan, uint32_t worker)
    : plan_(std::move(plan)), worker_(worker), job_(load_watched(plan_.setup.plugin)) {
  Environment& files = Environment::system();
  for (JobInput& input : plan_.inputs) {
    formats_.push_back(input.format ? &loader::load_format(*input.format) : nullptr);
    snapshots_.push_back(input.format ? nullptr : storage::open_shipped(files, std::move(input.snapshot)));
  }
  for (storage::ShippedSnapshot& table : plan_.lookups)
    lookups_.push_back(storage::open_shipped(files, std::move(table)));
  for (uint32_t index = 0; index < plan_.splits.size(); ++index) {
    const Split& split = plan_.splits[index];
    if (split.worker == worker_ && (index == 0 || plan_.splits[index - 1].task != split.task))
      tasks_.push_back(index);
  }
}

std::optional<uint32_t> JobShare::take_task() {
  const size_t next = next_task_++;
  if (next >= tasks_.size()) return std::nullopt;
  return tasks_[next];
}

std::unique_ptr<FormatFile> JobShare::open_file(const Split& split) {
  return std::make_unique<FormatFile>(*formats_[split.input], plan_.setup.path_of(split.path),
                                      plan_.setup.file_options, plan_.declarations.inputs[split.input],
                                      tally_);
}

std::function<void(rowmill_lookup&)> JobShare::open_lookups() const {
  return [this, finder = std::make_shared<RowFinder>()](rowmill_lookup& lookup) {
    const DeclaredLookup& declared = plan_.declarations.lookups.at(lookup.table);
    with_context([&] { return "looking up a row of table " + quote(declared.table); },
                 [&] { finder->find(lookups_[lookup.table], declared.versions, lookup); });
  };
}

std::string JobShare::locate(uint32_t split, const Batch& batch, uint32_t row) {
  const Split& source = plan_.splits[split];
  const std::string_view key = value_at(batch.keys(), row);
  if (formats_[source.input] != nullptr) return open_file(source)->locate(key);
  return fmt::format("row {} of table {}", quote(key), quote(plan_.setup.inputs[source.input].name));
}

}  // namespace rowmill::engine
