// A job's work, in a form that any worker can take up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/declarations.hpp"
#include "actors/engine/tally.hpp"
#include "kernel/base/input_files.hpp"
#include "storage/scan/shipping.hpp"

namespace rowmill::engine {

// How to read one of the setup's inputs: through a format, or from a snapshot.
struct JobInput {
  std::optional<loader::PluginFile> format;
  storage::ShippedSnapshot snapshot;
  ScanSpec scan;
  std::vector<FoundFile> files;  // if none, the planning worker looks for them
  ROWMILL_FIELDS(format, snapshot, scan, files)
};

// A range of a table, or a part of a file.
struct Split {
  uint32_t input = 0;
  KeyRange range;
  std::string path;
  std::string description;  // the format's
  uint64_t bytes = 0;       // roughly
  uint32_t task = 0;        // splits in a row that one lane maps
  uint32_t worker = 0;
  ROWMILL_FIELDS(input, range, path, description, bytes, task, worker)
};

// How one lane spends its memory. Those of the map are all in use at once, and so are those of the reduce.
struct LaneBudget {
  size_t table_bytes;    // the combiner's
  size_t backlog_bytes;  // of batches that wait for the next stage
  size_t held_bytes;     // of map output; more is sorted and spilled
  size_t run_weight;     // of one sort for that
  size_t slice_weight;   // of one sort in a reducer, which also holds its share of what was held
  size_t unsorted_output_bytes;
};

// A job has fewer lanes than cores rather than give each less.
inline constexpr size_t least_lane_bytes = size_t{24} << 20;

struct JobPlan {
  JobSetup setup;
  Declarations declarations;
  std::vector<JobInput> inputs;
  std::vector<storage::ShippedSnapshot> lookups;
  std::vector<Split> splits;  // in the order of the input
  uint32_t hosts = 1;         // worker w starts out on host w % hosts
  uint32_t workers = 1;       // on all hosts; reducer r runs in worker r % workers
  uint32_t lanes = 1;         // in each worker
  uint64_t lane_bytes = 0;
  uint32_t timeout_seconds = 0;
  std::vector<std::string> output_stems;  // each part adds its number
  std::string directory;                  // that relative paths start at
  std::string spill_folder;
  std::string log_file;
  ROWMILL_FIELDS(setup, declarations, inputs, lookups, splits, hosts, workers, lanes, lane_bytes,
                 timeout_seconds, output_stems, directory, spill_folder, log_file)

  LaneBudget budget() const;
};

// The part of planning that runs plugins: reads the header, fills in the declarations and adds the splits of
// the files.
void plan_with_plugins(JobPlan& plan, Tally& tally);

}  // namespace rowmill::engine
