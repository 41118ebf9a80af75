#pragma once

#include <rowmill/abi.h>
#include <rowmill/fields.hpp>

#include <string>

namespace rowmill::loader {

struct PluginFile {
  std::string path;
  std::string symbol;
  std::string origin;  // the file that `path` is a copy of, for messages
  ROWMILL_FIELDS(path, symbol, origin)
};

// Each runs the library's code, so only a worker may call it. The library stays loaded until the process
// ends, since its batches may be anywhere. Throws `invalid`, naming any symbol or library that is missing.
const rowmill_job& load_job(const PluginFile& file);
const rowmill_format& load_format(const PluginFile& file);

}  // namespace rowmill::loader
