#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kernel/loader/file_stamps.hpp"
#include "kernel/loader/labels.hpp"
#include "kernel/loader/plugin.hpp"

namespace rowmill::loader {

// A copy of a plugin's file and of its libraries, which no change to the originals can disturb. Its libraries
// are those of its bundle, and those that it needs, directly or not, and that lie beside it.
class PrivateCopy {
 public:
  // The copies go into `folder`. Throws `invalid` if a file is no library, or is being written.
  PrivateCopy(const std::filesystem::path& plugin, const std::filesystem::path& folder);

  // For loading one of its plugins. The files stay for as long as this or the result, or a copy, exists.
  PluginFile file_of(const Label& label) const;

  const std::vector<Label>& labels() const { return labels_; }
  const FileStamps& sources() const { return sources_; }

 private:
  PluginFile file_;
  std::vector<Label> labels_;
  FileStamps sources_;
};

}  // namespace rowmill::loader
