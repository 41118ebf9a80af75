#pragma once

#include <rowmill/fields.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace rowmill::loader {

// Changes whenever a file's content does.
struct FileStamp {
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t changed_at = 0;  // nanoseconds since the Unix epoch
  ROWMILL_FIELDS(inode, size, changed_at)

  // All zero unless `path` leads to a regular file.
  static FileStamp of(const std::filesystem::path& path);
  bool exists() const { return *this != FileStamp{}; }
  bool operator==(const FileStamp&) const = default;
};

// The files that something was made from, and those that it would have been made from had they existed.
using FileStamps = std::map<std::string, FileStamp>;

bool are_current(const FileStamps& stamps);

}  // namespace rowmill::loader
