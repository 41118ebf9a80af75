#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "actors/daemon/shared_paths.hpp"
#include "kernel/wire/file_lister.hpp"
#include "kernel/wire/file_pieces.hpp"

namespace rowmill::actors {

// A new name. The file or folder that gets it is removed when this goes.
class ScratchPath {
 public:
  explicit ScratchPath(const std::filesystem::path& parent);
  ScratchPath(const ScratchPath&) = delete;
  ~ScratchPath();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Files that a client has named. Copies lie in a tree under root() as the originals do on the client's
// machine, so that each name means here what it means there. Any thread may call.
class FileSet {
 public:
  // An empty tree in `work_folder`. Throws `invalid` if a name would lead out of it or is not listed.
  FileSet(const std::filesystem::path& work_folder, wire::FileList list);
  // The originals, which are on this machine.
  explicit FileSet(const wire::FileLister& originals);
  // The files of a folder, which goes with this.
  explicit FileSet(std::shared_ptr<const ScratchPath> folder);
  ~FileSet();

  // Empty for originals.
  const std::string& root() const { return root_; }
  // Only seal() changes it.
  const wire::FileList& list() const { return list_; }
  uint32_t index_of(const std::string& name) const {
    return indexes_.at(wire::listed_path(list_.directory, name));
  }

  // `message` with the paths of copies replaced by those of the originals.
  std::string with_original_names(std::string message) const;

  // Throws, having written nothing, if that leaves the disk nearly full.
  void write(const wire::Parts& parts, const wire::Piece& piece);
  wire::Piece read(const wire::Parts& parts, wire::Codec codec) const;

  // Ends an upload: checks that each file is whole, takes in the shared ones, and notes all sizes.
  void seal(const SharedPaths& shared);
  // Makes those present that are `wanted`: from a shared path, or else by having `fetch` write their pieces.
  void complete(const SharedPaths& shared, const std::function<bool(uint32_t)>& wanted,
                const std::function<void(const std::vector<wire::Parts>&)>& fetch);

 private:
  std::filesystem::path path_of(uint32_t file) const;
  void make_folders();
  // Returns its size.
  uint64_t take_shared(const SharedPaths& shared, uint32_t file);
  void check_room(uint64_t bytes, uint64_t files) const;

  std::shared_ptr<const ScratchPath> folder_;
  std::string root_;
  wire::FileList list_;
  std::vector<std::filesystem::path> origins_;
  std::map<std::string, uint32_t> indexes_;  // by path

  std::mutex filling_;  // for the two below
  std::vector<bool> is_present_;
  std::vector<Descriptor> pins_;

  std::mutex counting_;
  std::vector<uint64_t> written_;
};

}  // namespace rowmill::actors
