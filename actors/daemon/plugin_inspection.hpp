#pragma once

#include <rowmill/fields.hpp>

#include <cstdint>
#include <vector>

#include "actors/inspector/report.hpp"
#include "kernel/loader/plugin_index.hpp"

namespace rowmill::actors {

// What can be learnt of a plugin only by running it.
struct Inspection {
  InspectionReport report;
  loader::FileStamps sources;  // that the report depends on
  int64_t valid_until = 0;     // in milliseconds since the Unix epoch, while the sources stay the same
  ROWMILL_FIELDS(report, sources, valid_until)

  // As `plugins` shows it.
  wire::PluginInfo describe(const loader::PluginIndex::Entry& plugin) const;
};

// Loads each of `plugins` in a process of its own, several at a time, and waits a few seconds at most for
// each. Whatever goes wrong with one is its report's problem.
std::vector<Inspection> inspect(loader::PluginIndex& index,
                                const std::vector<loader::PluginIndex::Entry>& plugins);

}  // namespace rowmill::actors
