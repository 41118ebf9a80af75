// A job's work, in a form that any worker can take up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/job_instance.hpp"
#include "storage/scan/shipping.hpp"

namespace rowmill::engine {

// A table, or the files that a path names.
struct JobInput {
  std::string name;
  std::optional<loader::PluginFile> format;  // nothing for a table
  storage::ShippedSnapshot snapshot;
  ROWMILL_FIELDS(name, format, snapshot)
};

// What one lane maps in one go: a range of a table or a split of a file.
struct Task {
  uint32_t input = 0;
  KeyRange range;
  std::string path;
  std::string split;
  ROWMILL_FIELDS(input, range, path, split)
};

struct JobPlan {
  JobSetup setup;
  Declarations declarations;
  std::vector<JobInput> inputs;
  std::string directory;  // that relative paths start at
  ScanSpec scan;
  std::vector<Task> tasks;  // in the order of the input; worker w takes w, w + workers, ...
  uint32_t workers = 1;
  uint32_t lanes = 1;     // in each worker
  uint32_t reducers = 1;  // reducer r runs in worker r % workers
  bool writes_text = false;
  std::string output_stem;  // each reducer adds its number
  ROWMILL_FIELDS(setup, declarations, inputs, directory, scan, tasks, workers, lanes, reducers, writes_text,
                 output_stem)
};

// The part of planning that runs plugins: reads the header, fills in the declarations and adds the tasks of
// the files.
void plan_with_plugins(JobPlan& plan, Tally& tally);

}  // namespace rowmill::engine
