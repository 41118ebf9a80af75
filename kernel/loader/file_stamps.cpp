#include "kernel/loader/file_stamps.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace rowmill::loader {

FileStamp FileStamp::of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {status.st_ino, status.st_size, status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

bool are_current(const FileStamps& stamps) {
  return std::ranges::all_of(stamps,
                             [](const auto& file) { return FileStamp::of(file.first) == file.second; });
}

}  // namespace rowmill::loader
