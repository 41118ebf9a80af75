#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/log/log_writer.hpp"
#include "storage/region_set.hpp"
#include "storage/store.hpp"

namespace rowmill::storage {

// A store's folder: recovers the regions from it, and moves what they hold from the log to segments and the
// manifest. Any thread may call.
class StoreFiles {
 public:
  StoreFiles(Environment& environment, const std::filesystem::path& folder, const StoreOptions& options);

  Environment& environment() { return environment_; }
  SegmentFiles& segments() { return segments_; }
  RegionSet& regions() { return regions_; }
  LogWriter& log() { return log_; }

  // Merges adjacent layers of a region into a segment. `proceed` is called as it goes, and may throw.
  // Returns false if the region has lost the layers meanwhile. The change is durable after a checkpoint.
  bool merge(const Region& region, std::span<const StoredLayer> layers, const std::function<void()>& proceed,
             bool only_visible = false);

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
  LogTail replay(const StoreOptions& options);

  Environment& environment_;
  const std::filesystem::path folder_;
  std::mutex checkpointing_;
  std::atomic<LogOffset> log_start_ = 0;
  SegmentFiles segments_;
  RegionSet regions_;
  LogWriter log_;
};

}  // namespace rowmill::storage
