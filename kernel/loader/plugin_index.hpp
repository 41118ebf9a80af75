#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/loader/private_copy.hpp"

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
  // Uploads that were left unfinished are removed.
  PluginIndex(std::vector<std::filesystem::path> folders, std::filesystem::path copies);

  std::vector<Entry> list();

  // A private copy, which a later change to the original cannot disturb. Once it is superseded, it lasts only
  // as long as its lease. Throws not_found, naming the plugins that there are, or `invalid` with the reason
  // that this one was refused.
  PluginFile pin(PluginKind kind, std::string_view name);
  // The same for a whole file, listed or not.
  PrivateCopy copy_of(const std::filesystem::path& file);

  // The first folder, where plugins are deployed.
  const std::filesystem::path& own_folder() const { return folders_.front(); }
  const std::filesystem::path& copies_folder() const { return copies_; }
  // Where a file that is to be deployed is put together. It is not listed.
  std::filesystem::path upload_path(uint64_t upload) const;

 private:
  struct Library {
    FileStamp stamp;
    std::vector<Entry> entries;
    std::optional<PrivateCopy> copy;  // once it is pinned
  };

  std::vector<Entry> scan();
  PrivateCopy current_copy(const std::filesystem::path& file);

  std::vector<std::filesystem::path> folders_;
  std::filesystem::path copies_;
  std::mutex mutex_;
  std::map<std::filesystem::path, Library> libraries_;
};

}  // namespace rowmill::loader
