#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "kernel/loader/labels.hpp"
#include "kernel/loader/plugin.hpp"

namespace rowmill::loader {

// The plugins in some folders, as they are at the time of each call. It runs none of their code. Any thread
// may call.
class PluginIndex {
 public:
  struct Entry {
    std::filesystem::path path;
    std::optional<Label> label;  // nothing if the whole file was refused
    std::string problem;         // empty if it can be used
  };

  // A plugin hides those of its name in later folders. `copies` is emptied, and is this object's to fill.
  PluginIndex(std::vector<std::filesystem::path> folders, std::filesystem::path copies);

  std::vector<Entry> list();

  // A private copy named by its content, which a later change to the original cannot disturb. Throws
  // not_found, naming the plugins that there are, or `invalid` with the reason that this one was refused.
  PluginFile pin(PluginKind kind, std::string_view name);

 private:
  // Inode, size and time of the last change.
  using Stamp = std::tuple<uint64_t, int64_t, int64_t, int64_t>;
  struct Library {
    Stamp stamp;
    std::vector<Entry> entries;
    std::filesystem::path copy;  // empty until it is pinned
  };

  const Library* inspect(const std::filesystem::path& path);
  std::vector<Entry> scan();

  std::vector<std::filesystem::path> folders_;
  std::filesystem::path copies_;
  std::mutex mutex_;
  std::map<std::filesystem::path, Library> libraries_;
};

}  // namespace rowmill::loader
