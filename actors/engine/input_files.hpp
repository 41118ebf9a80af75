#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rowmill::engine {

struct InputFile {
  std::string path;
  uint64_t bytes = 0;
};

// The files that a path names, in the order of their names: itself, a folder's files, or what a glob
// matches. In a folder or a glob's matches, names that start with '_' or '.' are left out. Throws if that
// leaves nothing, or if a folder holds another folder, rather than leave data out unnoticed.
std::vector<InputFile> expand_input(const std::string& pattern);

}  // namespace rowmill::engine
