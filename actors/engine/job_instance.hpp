#pragma once

#include <rowmill/abi.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/engine/declarations.hpp"
#include "actors/engine/plugin_host.hpp"

namespace rowmill::engine {

// One constructed job. For one thread at a time.
class JobInstance {
 public:
  // Where a task's results go, and its lookups. Those that its phase does not use may be empty.
  struct Outlets {
    std::function<void(Batch)> emit;
    std::function<void(uint32_t output, OutputCells)> write;
    std::function<void(rowmill_lookup&)> look_up;
  };

  // Throws if the job refuses its setup, declares nonsense, or does not know one of the parameters. `setup`
  // must outlive it.
  JobInstance(const rowmill_job& job, const JobSetup& setup, Tally& tally);

  ~JobInstance();

  // Its targets may grow while it runs.
  const Declarations& declarations() const { return declarations_; }

  void begin_task(rowmill_phase phase, uint32_t task, Outlets outlets);
  // `input` has the columns of its origin's Reading. `locate` says where a row of it lies.
  void map(const Batch& input, const rowmill_origin& origin,
           const std::function<std::string(uint32_t)>& locate);
  void reduce(const rowmill_groups& groups);
  void end_task();

 private:
  void arrange_columns(const Batch& input, const Reading& reading);

  const rowmill_job& job_;
  PluginHost host_;
  std::unique_ptr<void, void (*)(void*)> instance_;
  Declarations declarations_;
  std::vector<ColumnView> columns_;
  std::vector<uint8_t> no_rows_;  // the presence of another input's columns
};

// As loader::load_job, but a hang in the library's initialisers is seen.
const rowmill_job& load_watched(const loader::PluginFile& plugin);

// A key of reduce's, as it reads in a message.
std::string show_key(const rowmill_job& job, std::string_view key);

// Runs the job's constructor with nothing given. If that fails, these are the ones that it came to.
std::vector<DeclaredParameter> describe_parameters(const rowmill_job& job);

}  // namespace rowmill::engine
