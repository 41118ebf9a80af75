#include "actors/engine/job_plan.hpp"

#include <algorithm>

#include "actors/engine/format_file.hpp"
#include "actors/engine/job_instance.hpp"

namespace rowmill::engine {
namespace {

constexpr uint64_t min_split_bytes = 1 << 10;
constexpr uint64_t max_split_bytes = 4 << 20;
constexpr uint64_t splits_per_lane = 8;
// Larger ones would gain little, and miss the cache more.
constexpr size_t max_table_bytes = size_t{512} << 20;
constexpr size_t max_run_weight = size_t{64} << 20;

}  // namespace

LaneBudget JobPlan::budget() const {
  const size_t sixteenth = lane_bytes / 16;
  const bool combines = setup.combine && declarations.has_fold;
  return {.table_bytes = std::min(8 * sixteenth, max_table_bytes),
          .backlog_bytes = 2 * sixteenth,
          .held_bytes = (combines ? 3 : 5) * sixteenth,
          .run_weight = std::min((combines ? 2 : 3) * sixteenth, max_run_weight),
          .slice_weight = 4 * sixteenth,
          .unsorted_output_bytes = 2 * sixteenth};
}

void plan_with_plugins(JobPlan& plan, Tally& tally) {
  struct Found {
    uint32_t input;
    const rowmill_format* format;
    std::string path;
  };
  std::vector<Found> files;
  uint64_t bytes = 0;
  for (uint32_t input = 0; input < plan.inputs.size(); ++input) {
    if (!plan.inputs[input].format) continue;
    const rowmill_format& format = loader::load_format(*plan.inputs[input].format);
    const std::vector<FoundFile>& listed = plan.inputs[input].files;
    for (const FoundFile& file : listed.empty() ? expand_input(plan.setup.inputs[input].name) : listed) {
      bytes += file.bytes;
      files.push_back({input, &format, file.path});
    }
  }
  plan.declarations.inputs.resize(plan.inputs.size());
  const auto open = [&](const Found& file) {
    return FormatFile(*file.format, plan.setup.path_of(file.path), plan.setup.file_options,
                      plan.declarations.inputs[file.input], tally);
  };

  if (plan.setup.file_options.contains("header")) {
    for (auto file = files.begin(); file != files.end() && plan.setup.header.empty(); ++file) {
      plan.setup.header = open(*file).header();
    }
  }
  plan.declarations = JobInstance(load_watched(plan.setup.plugin), plan.setup, tally).declarations();

  const uint64_t split_bytes =
      std::clamp(bytes / (plan.workers * plan.lanes * splits_per_lane), min_split_bytes, max_split_bytes);
  for (const Found& file : files) {
    open(file).plan(split_bytes, [&](std::string_view split, uint64_t size) {
      plan.splits.push_back(
          {.input = file.input, .path = file.path, .description = std::string(split), .bytes = size});
    });
  }
}

}  // namespace rowmill::engine
