#include "actors/engine/job_plan.hpp"

#include <algorithm>

#include "actors/engine/format_file.hpp"
#include "actors/engine/input_files.hpp"

namespace rowmill::engine {
namespace {

constexpr uint64_t min_split_bytes = 1 << 10;
constexpr uint64_t max_split_bytes = 4 << 20;
constexpr uint64_t splits_per_lane = 8;

void check_kind(const JobInput& input, const Declarations& job) {
  if (input.format && (!job.columns.empty() || !job.filters.empty())) {
    throw Error(ErrorCode::invalid,
                "the job reads a table, and " + input.name + " is not one; give it table:NAME");
  }
  if (!input.format && !job.file_fields.empty()) {
    throw Error(ErrorCode::invalid,
                "the job reads files, and " + quote(input.name) + " is a table; give it FORMAT:PATH");
  }
}

}  // namespace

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
    for (InputFile& file : expand_input(plan.inputs[input].name)) {
      bytes += file.bytes;
      files.push_back({input, &format, std::move(file.path)});
    }
  }
  const auto open = [&](const Found& file) {
    return FormatFile(*file.format, file.path, plan.setup.file_options, plan.declarations, tally);
  };

  if (plan.setup.file_options.contains("header")) {
    for (auto file = files.begin(); file != files.end() && plan.setup.header.empty(); ++file) {
      plan.setup.header = open(*file).header();
    }
  }
  plan.declarations = JobInstance(loader::load_job(plan.setup.plugin), plan.setup, tally).declarations();
  for (const JobInput& input : plan.inputs) check_kind(input, plan.declarations);

  const uint64_t split_bytes =
      std::clamp(bytes / (plan.workers * plan.lanes * splits_per_lane), min_split_bytes, max_split_bytes);
  for (const Found& file : files) {
    open(file).plan(split_bytes, [&](std::string_view split, uint64_t /*size*/) {
      plan.tasks.push_back({.input = file.input, .path = file.path, .split = std::string(split)});
    });
  }
}

}  // namespace rowmill::engine
