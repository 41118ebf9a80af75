#pragma once

#include <cstdint>
#include <filesystem>

#include "kernel/base/random.hpp"

namespace rowmill {

// A new folder that is filled under a hidden name beside its own, and appears whole by one rename. Until
// then, destroying this removes it.
class DraftFolder {
 public:
  // Throws unless `target` is absolute and missing, and its parent is a folder that can be written.
  explicit DraftFolder(std::filesystem::path target, uint64_t id = random_id());
  DraftFolder(const DraftFolder&) = delete;
  ~DraftFolder();

  static std::filesystem::path path_for(const std::filesystem::path& target, uint64_t id);
  const std::filesystem::path& path() const { return draft_; }
  // Its files must have been synced. Durable on return.
  void publish();

 private:
  [[noreturn]] void fail_exists() const;

  std::filesystem::path target_;
  std::filesystem::path draft_;
};

}  // namespace rowmill
