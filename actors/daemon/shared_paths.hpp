#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernel/base/descriptor.hpp"
#include "kernel/config/config.hpp"
#include "kernel/wire/file_messages.hpp"

namespace rowmill::actors {

// The only files of this machine that a client over TCP may name: those that really lie under a shared path,
// less any store's folder and this node's keys. For any other path each call throws `denied`, whether or not
// it exists. Any thread may call.
class SharedPaths {
 public:
  explicit SharedPaths(const NetworkConfig& network);

  const std::vector<std::string>& paths() const { return paths_; }

  // With O_PATH. What it leads to has been checked, so a link that is changed later cannot redirect it.
  Descriptor open(const std::string& path) const;
  // Adds the file, or the files of the folder, that `source` names.
  void add(const std::string& source, wire::FileList& list) const;
  // Where a new folder of that name really lies.
  std::string place_for(const std::string& folder) const;

 private:
  void check(const std::string& path, const std::string& real) const;
  [[noreturn]] void deny(const std::string& path) const;

  std::vector<std::string> paths_;
  std::vector<std::filesystem::path> secrets_;
};

// How this process and its children reach what `file` has open.
std::filesystem::path path_through(const Descriptor& file);

}  // namespace rowmill::actors
