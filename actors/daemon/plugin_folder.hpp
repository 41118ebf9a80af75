#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "kernel/loader/file_stamps.hpp"

namespace rowmill::actors {

// The libraries in a node's own plugins folder, by their content. Used by one thread at a time.
class PluginFolder {
 public:
  struct File {
    loader::FileStamp stamp;
    // Empty if it is missing. Nothing while it is being written, or if it is no whole library.
    std::optional<std::string> hash = "";
  };

  explicit PluginFolder(std::filesystem::path path) : path_(std::move(path)) {}

  // Waits a moment if anything has changed, to see whether that is over.
  void look();
  // As of the last look, with those that have gone since the first.
  const std::map<std::string, File>& files() const { return files_; }

  // Moves `copy` in, or with an empty hash removes the file, durably. Throws `conflict` if that has changed
  // since the last look, and `damaged` if `copy` does not have that hash.
  void replace(const std::string& name, const std::string& hash, const std::filesystem::path& copy);

 private:
  loader::FileStamps stamps() const;

  std::filesystem::path path_;
  std::map<std::string, File> files_;
  loader::FileStamps settled_;
};

}  // namespace rowmill::actors
