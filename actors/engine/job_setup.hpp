#pragma once

#include <rowmill/abi.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "kernel/base/model.hpp"
#include "kernel/loader/plugin.hpp"

namespace rowmill::engine {

// An input or an output. Only a table that exists has a schema and splits.
struct Place {
  std::string format;
  std::string name;
  Schema schema;
  std::vector<std::string> splits;
  ROWMILL_FIELDS(format, name, schema, splits)

  bool is_table() const { return format == "table"; }
};

// All that a job's constructor is told.
struct JobSetup {
  loader::PluginFile plugin;
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> file_options;
  std::map<std::string, std::string> side_files;  // paths, by name
  std::vector<std::string> header;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  uint32_t reducers = 1;
  bool combine = true;
  // The folder that stands for the root of the client's files, if the job reads copies.
  std::string root;
  ROWMILL_FIELDS(plugin, parameters, file_options, side_files, header, inputs, outputs, reducers, combine,
                 root)

  // Where a worker finds the file that the client calls `name`.
  std::string path_of(const std::string& name) const { return name.starts_with('/') ? root + name : name; }
};

// A JobSetup as the ABI has it. The setup must outlive it.
class AbiSetup {
 public:
  explicit AbiSetup(const JobSetup& setup);
  AbiSetup(const AbiSetup&) = delete;

  const rowmill_job_setup& get() const { return setup_; }

 private:
  struct PlaceParts {
    std::map<std::string, std::string> type_names;
    std::vector<rowmill_pair> types;
    std::vector<rowmill_family> families;
    std::vector<rowmill_bytes> splits;
  };

  std::vector<rowmill_place> describe(const std::vector<Place>& places);

  std::deque<PlaceParts> parts_;
  std::vector<rowmill_pair> parameters_;
  std::vector<rowmill_pair> file_options_;
  std::vector<rowmill_pair> side_files_;
  std::vector<rowmill_bytes> header_;
  std::vector<rowmill_place> inputs_;
  std::vector<rowmill_place> outputs_;
  rowmill_job_setup setup_;
};

}  // namespace rowmill::engine
