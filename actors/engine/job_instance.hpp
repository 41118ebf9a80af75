#pragma once

#include <rowmill/abi.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/engine/plugin_host.hpp"
#include "kernel/loader/plugin.hpp"

namespace rowmill::engine {

// All that a job's constructor is told.
struct JobSetup {
  loader::PluginFile plugin;
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> file_options;
  std::vector<std::string> header;
  std::map<std::string, std::string> output_types;  // that the output table declares, by F:Q
  bool combine = true;
  ROWMILL_FIELDS(plugin, parameters, file_options, header, output_types, combine)
};

// A field of a file: by name or, if that is empty, by number.
struct DeclaredField {
  uint32_t number = 0;
  std::string name;
  ROWMILL_FIELDS(number, name)
};

// All that it says.
struct Declarations {
  std::vector<DeclaredColumn> columns;
  std::vector<DeclaredField> file_fields;
  uint32_t expected_fields = 0;
  std::vector<std::string> filters;
  std::vector<DeclaredColumn> targets;
  ROWMILL_FIELDS(columns, file_fields, expected_fields, filters, targets)
};

// One constructed job. For one thread at a time.
class JobInstance {
 public:
  // Throws if the job refuses its setup, declares nonsense, or does not know one of the parameters.
  JobInstance(const rowmill_job& job, const JobSetup& setup, Tally& tally);

  const Declarations& declarations() const { return declarations_; }

  // `locate` says where a row of `input` lies, should the job fail on it.
  void map(const Batch& input, std::function<void(Batch)> emit, std::function<std::string(uint32_t)> locate);
  void reduce(const rowmill_groups& groups, Sink& sink);

 private:
  void declare(const rowmill_declaration& declaration);
  void check_declarations(const JobSetup& setup) const;
  void find_types(const JobSetup& setup);
  void check_widths(const OutputCells& output) const;

  const rowmill_job& job_;
  PluginHost host_;
  std::unique_ptr<void, void (*)(void*)> instance_;
  Declarations declarations_;
  std::vector<std::string> parameters_;
  // For each target, the types other than string that it can write, by qualifier.
  std::vector<std::map<std::string, Type, std::less<>>> types_;
  std::vector<size_t> widths_;  // for each target, its values' width if it is one typed column, or else 0
};

}  // namespace rowmill::engine
