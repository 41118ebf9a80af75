// A plugin that is deployed with libraries is one file, so that one rename replaces them all: the plugin,
// each library, a MessagePack list of their names and sizes, that list's size as a uint64, and a magic
// number.
#pragma once

#include <rowmill/fields.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "kernel/loader/library_file.hpp"

namespace rowmill::loader {

struct BundlePart {
  std::string name;
  uint64_t size = 0;
  ROWMILL_FIELDS(name, size)
};

// What follows the parts' bytes. Empty for a plugin alone.
std::string bundle_trailer(const std::vector<BundlePart>& parts);

// In the order of their bytes, so the plugin first. Any other library is one part without a name.
std::vector<BundlePart> read_bundle_parts(const LibraryFile& file);

}  // namespace rowmill::loader
