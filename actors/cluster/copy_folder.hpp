#pragma once

#include <fmt/format.h>

#include <filesystem>

#include "kernel/base/random.hpp"

namespace rowmill::cluster {

// A new folder for segments on their way between nodes. It goes with this object.
class CopyFolder {
 public:
  explicit CopyFolder(const std::filesystem::path& store)
      : path_(parent_in(store) / fmt::format("{:016x}", random_id())) {
    std::filesystem::create_directories(path_);
  }
  CopyFolder(const CopyFolder&) = delete;
  ~CopyFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  // The daemon empties it as it starts.
  static std::filesystem::path parent_in(const std::filesystem::path& store) {
    return store / "run" / "copies";
  }

  std::filesystem::path new_file() { return path_ / fmt::format("{}.seg", files_++); }

 private:
  std::filesystem::path path_;
  size_t files_ = 0;
};

}  // namespace rowmill::cluster
