#pragma once

#include <rowmill/gateway_abi.h>
#include <rowmill/fields.hpp>

#include <memory>
#include <string>
#include <vector>

namespace rowmill::loader {

struct PluginLibrary {
  std::string path;
  std::string name;  // of its original, for messages
  ROWMILL_FIELDS(path, name)
};

struct PluginFile {
  std::string path;
  std::string symbol;
  std::string origin;                    // the file that `path` is a copy of, for messages
  std::vector<PluginLibrary> libraries;  // to be loaded first, in this order
  std::shared_ptr<const void> lease;     // keeps the files; it does not travel to another process
  ROWMILL_FIELDS(path, symbol, origin, libraries)
};

// Each runs the library's code, so the daemon may not call it. The library stays loaded until the process
// ends, since its batches may be anywhere. Throws `invalid`, naming any symbol or library that is missing.
const rowmill_job& load_job(const PluginFile& file);
const rowmill_format& load_format(const PluginFile& file);
const rowmill_gateway& load_gateway(const PluginFile& file);

}  // namespace rowmill::loader
