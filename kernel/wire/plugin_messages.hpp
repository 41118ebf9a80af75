// Deploying a plugin. messages.hpp has the listing.
#pragma once

#include "kernel/wire/messages.hpp"

namespace rowmill::wire {

// Of a plugin and its libraries together.
inline constexpr uint64_t max_deployed_bytes = uint64_t{1} << 30;
inline constexpr size_t max_deployed_files = 256;

struct DeployedFile {
  std::string name;  // with no folder
  uint64_t size = 0;
  ROWMILL_FIELDS(name, size)
};

// Empty in answer to any piece but the last.
struct Deployed {
  std::vector<PluginInfo> plugins;
  std::vector<std::string> notes;
  ROWMILL_MESSAGE("deployed", plugins, notes)
};

// The next piece of the bytes of `files`, which follow each other. Send it once the one before has been
// answered. The last piece deploys them, durably and all at once, or nothing. Any failure ends the upload.
struct DeployPlugin {
  using Reply = Deployed;
  uint64_t upload = 0;              // random, and the same for each piece
  std::vector<DeployedFile> files;  // the plugin, and then its libraries
  uint64_t offset = 0;
  std::string_view bytes;
  ROWMILL_MESSAGE("deploy", upload, files, offset, bytes)
};

}  // namespace rowmill::wire
