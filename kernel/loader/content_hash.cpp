#include "kernel/loader/content_hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "kernel/base/environment.hpp"

namespace rowmill::loader {

std::string hash_of_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of(const PluginFile& plugin) {
  Environment& files = Environment::system();
  std::string hashes = hash_of_bytes(files.map(plugin.path).bytes);
  for (const PluginLibrary& library : plugin.libraries)
    hashes += hash_of_bytes(files.map(library.path).bytes);
  return hash_of_bytes(hashes);
}

}  // namespace rowmill::loader
