// What the daemon and rowmill-inspector say to each other, through two files in memory.
#pragma once

#include <string>
#include <vector>

#include "kernel/loader/labels.hpp"
#include "kernel/loader/plugin.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

inline constexpr int inspection_request_descriptor = 3;
inline constexpr int inspection_report_descriptor = 4;

struct InspectionRequest {
  loader::PluginKind kind = loader::PluginKind::job;
  loader::PluginFile plugin;
  ROWMILL_FIELDS(kind, plugin)
};

// The inspector writes it once the plugin is loaded, and again at its end, so that a crash leaves what is
// known.
struct InspectionReport {
  bool loads = false;
  bool is_whole = false;
  std::string problem;  // why it does not load, or else why its parameters are unknown
  std::vector<wire::PluginParameter> parameters;
  std::vector<std::string> found_libraries;  // paths of those that the dynamic linker found for it
  ROWMILL_FIELDS(loads, is_whole, problem, parameters, found_libraries)
};

}  // namespace rowmill::actors
