#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/log/log_writer.hpp"
#include "storage/region_set.hpp"
#include "storage/store.hpp"

namespace rowmill::storage {

// Layers that have been written to one file. It is synced on a thread of its own, because a disk takes many
// syncs at once in little more time than one.
struct Merge {
  RegionId region = 0;
  std::vector<StoredLayer> sources;
  std::string name;
  std::shared_ptr<const SegmentFile> file;  // garbage once this is gone, unless it has become a layer
  std::future<void> synced;                 // not valid if nothing was left to write
};

// A store's folder: recovers the regions from it, and moves what they hold from the log to segments and the
// manifest. Any thread may call.
class StoreFiles {
 public:
  // Hears of each group of records in the log.
  using Replayed = std::function<void(std::string_view)>;

  StoreFiles(Environment& environment, const std::filesystem::path& folder, const StoreOptions& options,
             const Replayed& replayed);

  Environment& environment() { return environment_; }
  SegmentFiles& segments() { return segments_; }
  RegionSet& regions() { return regions_; }
  LogWriter& log() { return log_; }

  // Merges adjacent layers of a region into a file. `proceed` is called as it goes, and may throw.
  Merge merge(const Region& region, std::span<const StoredLayer> layers, const std::function<void()>& proceed,
              bool only_visible = false);
  // Puts the synced file in place of the layers. Returns false if the region has lost them meanwhile.
  // The change is durable after a checkpoint.
  bool install(Merge merge);

  // What a restart would have to replay starts here.
  LogOffset log_start() const { return log_start_; }
  // Writes the manifest, and removes the log files that it no longer needs.
  void checkpoint();

  std::vector<std::string> verify();

 private:
  std::filesystem::path manifest_path() const { return folder_ / "manifest"; }
  std::filesystem::path log_folder() const { return folder_ / "log"; }
  Manifest load_manifest();
  void create();
  LogTail replay(const StoreOptions& options, const Replayed& replayed);

  Environment& environment_;
  const std::filesystem::path folder_;
  std::mutex checkpointing_;
  std::atomic<LogOffset> log_start_ = 0;
  SegmentFiles segments_;
  RegionSet regions_;
  LogWriter log_;
};

}  // namespace rowmill::storage
