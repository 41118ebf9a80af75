#pragma once

#include <rowmill/error.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kernel/base/environment.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// Keeps its file from being removed. Once opened it has a segment, or the reason why not.
struct SegmentFile {
  std::shared_ptr<const Segment> segment;
  std::optional<Error> damage;
};

// The files of the segment folder. One that the store owns is removed once nothing holds it any more.
// Any thread may call.
class SegmentFiles {
 public:
  SegmentFiles(Environment& environment, std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  static std::string commit_prefix(uint64_t commit);

  // Opens a file that is not yet the store's.
  std::shared_ptr<const SegmentFile> open(const std::string& name);
  // Keeps the file of that name, if there is one or comes to be, from being removed.
  std::shared_ptr<const SegmentFile> hold(const std::string& name);
  // Makes a file the store's, without opening it.
  std::shared_ptr<const SegmentFile> adopt(const std::string& name);
  // A name that no file has had, for a flush or a compaction.
  std::string new_name();

  // After replay: opens the files that are held, and adopts all others for removal.
  void open_held();

  // The files with this prefix are removed unless the store holds them.
  void discard_strays(std::string prefix);
  bool has_garbage() const;
  void remove_garbage();

  // A line for each held file that is damaged on disk.
  std::vector<std::string> verify() const;

 private:
  struct Entry {
    std::shared_ptr<SegmentFile> file = std::make_shared<SegmentFile>();
    bool owned = false;

    // Only this class can hand out a file that nothing else holds, so the answer lasts while it is locked.
    bool held() const { return file.use_count() > 1; }
  };

  void adopt_strays();

  Environment& environment_;
  const std::filesystem::path folder_;
  std::mutex removing_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::vector<std::string> stray_prefixes_;
  uint64_t next_number_ = 1;
};

}  // namespace rowmill::storage
