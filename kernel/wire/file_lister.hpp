#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kernel/wire/file_messages.hpp"

namespace rowmill::wire {

// `name` as a FileList has it: absolute, with no ".", ".." or slash at its end. It looks at no file.
std::string listed_path(const std::string& directory, const std::string& name);
// Whether `path` is `folder` or lies under it. Both are listed paths.
bool lies_under(const std::string& path, const std::string& folder);

// Each input that is not a table, and each side file.
std::vector<Location*> file_sources(RunJob& job);

// Finds files of this machine that are needed on another.
class FileLister {
 public:
  FileLister(const std::string& directory, const std::vector<std::string>& shared_paths);

  // The name by which every node reaches `name`, which need not exist, or nothing.
  std::string shared_name(const std::string& name) const;

  // A file, a folder or a glob.
  void add(const std::string& source) { add(source, source); }
  // The same for one that is no longer where the request has it.
  void add(const std::string& source, const std::string& path);
  // Something that the caller reads itself, under a name of the caller's choice. Returns its index.
  uint32_t add_stream(const std::string& source);
  // For `streaming`: the files that words of its commands name by a relative path.
  void add_programs(const RunJob& job);

  const FileList& list() const { return list_; }
  // Where each is on this machine.
  const std::vector<std::filesystem::path>& origins() const { return origins_; }

 private:
  void add_file(const std::string& name, uint64_t bytes);

  std::map<std::string, std::string> shared_paths_;  // as the nodes name them, by where they are here
  FileList list_;
  std::vector<std::filesystem::path> origins_;
  std::map<std::string, uint32_t> indexes_;
};

}  // namespace rowmill::wire
