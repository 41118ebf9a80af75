#pragma once

#include <rowmill/fields.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace rowmill {

struct FoundFile {
  std::string path;
  uint64_t bytes = 0;
  ROWMILL_FIELDS(path, bytes)
};

// The files that a path names, in the order of their names: itself, a folder's files, or what a glob
// matches. In a folder or a glob's matches, names that start with '_' or '.' are left out. Throws if that
// leaves nothing, or if a folder holds another folder, rather than leave data out unnoticed. A relative path
// starts at `directory`, and so do the results.
std::vector<FoundFile> expand_input(const std::string& pattern, const std::filesystem::path& directory = {});

// Whether an input folder's file of this name is left out.
inline bool is_hidden_input(const std::string& name) {
  return name.starts_with('_') || name.starts_with('.');
}

// Whether it is a pipe or a device, or stands for one of this process's descriptors.
bool names_a_stream(const std::string& path);

}  // namespace rowmill
