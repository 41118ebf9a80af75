#pragma once

#include <filesystem>

#include "actors/cluster/peers.hpp"

namespace rowmill::cluster {

// Copies files between the nodes' store folders. Any thread may call.
class FileExchange {
 public:
  FileExchange(std::filesystem::path folder, Peers& peers, TaskPool& pool);

  // `source` is relative to the store folder of `node`, and cannot leave it. The copy appears at `target`
  // whole or not at all; if `durable`, its content has been synced.
  void fetch(NodeId node, const std::filesystem::path& source, const std::filesystem::path& target,
             bool durable) const;
  // What other nodes call a file in this one's store folder.
  std::filesystem::path name_of(const std::filesystem::path& file) const {
    return file.lexically_relative(folder_);
  }

 private:
  std::filesystem::path folder_;
  Peers& peers_;
};

}  // namespace rowmill::cluster
