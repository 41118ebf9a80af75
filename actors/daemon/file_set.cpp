#include "actors/daemon/file_set.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <rowmill/text.hpp>

#include <atomic>
#include <set>

#include "kernel/base/environment.hpp"
#include "kernel/base/random.hpp"
#include "storage/attempt.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;

// Of the disk that copies leave to the store: a tenth, but no more than this.
constexpr uint64_t max_spared_bytes = uint64_t{1} << 30;
constexpr uint64_t spared_inodes = 1000;
// A smaller shared file is copied, which spares a descriptor.
constexpr uint64_t least_pinned_bytes = uint64_t{256} << 10;

std::atomic<int64_t> all_pins = 0;

[[noreturn]] void refuse(const std::string& name, std::string_view reason) {
  throw Error(ErrorCode::invalid, fmt::format("{} cannot name an uploaded file: {}", quote(name), reason));
}

// Adds each folder that the system passes on its way to `name`.
void add_way(const std::string& directory, const std::string& name, std::set<std::string>& folders) {
  if (name.find('\0') != std::string::npos || name.size() > PATH_MAX) refuse(name, "it is no path");
  fs::path folder = name.starts_with('/') ? "/" : directory;
  for (const fs::path& step : fs::path(name).parent_path().relative_path()) {
    if (step == ".." && folder == "/") refuse(name, "it has more '..' than there are folders above it");
    if (step == "..") folder = folder.parent_path();
    if (step != ".." && step != "." && !step.empty()) folders.insert(folder /= step);
  }
  if (const fs::path last = fs::path(name).filename(); last == ".." || last == ".")
    refuse(name, "it is a folder");
}

}  // namespace

ScratchPath::ScratchPath(const fs::path& parent) : path_(parent / fmt::format("{:016x}", random_id())) {}

ScratchPath::~ScratchPath() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

FileSet::FileSet(const fs::path& work_folder, wire::FileList list)
    : folder_(std::make_shared<ScratchPath>(work_folder)),
      root_(folder_->path()),
      list_(std::move(list)),
      is_present_(list_.files.size()),
      written_(list_.files.size()) {
  list_.directory = wire::listed_path(list_.directory, "");
  for (uint32_t file = 0; file < list_.files.size(); ++file) {
    const std::string& path = list_.files[file].path;
    if (path != wire::listed_path("", path)) refuse(path, "it must be absolute, with no '.' or '..'");
    if (!indexes_.emplace(path, file).second) refuse(path, "it is listed twice");
  }
  make_folders();
}

FileSet::FileSet(const wire::FileLister& originals)
    : list_(originals.list()), origins_(originals.origins()), is_present_(list_.files.size(), true) {
  for (uint32_t file = 0; file < list_.files.size(); ++file) indexes_[list_.files[file].path] = file;
}

FileSet::FileSet(std::shared_ptr<const ScratchPath> folder)
    : folder_(std::move(folder)), root_(folder_->path()) {
  for (const std::string& name : Environment::system().list(root_))
    list_.files.push_back({'/' + name, fs::file_size(fs::path(root_) / name)});
}

FileSet::~FileSet() { all_pins -= std::ssize(pins_); }

// All of them are made before any file or link is, so that no name leads through a link.
void FileSet::make_folders() {
  std::set<std::string> folders;
  const auto add = [&](const std::string& name) {
    add_way(list_.directory, name, folders);
    if (folders.size() + list_.files.size() > wire::max_listed_files) {
      throw Error(ErrorCode::invalid,
                  fmt::format("an upload has at most {} files and folders", wire::max_listed_files));
    }
  };
  add(list_.directory + "/file");
  uint64_t bytes = 0;
  for (const wire::ListedFile& file : list_.files) {
    add(file.path);
    if (file.shared.empty()) bytes += std::min(file.bytes, UINT64_MAX / 2 / wire::max_listed_files);
  }
  for (const auto& [source, names] : list_.sources) {
    if (names.empty()) refuse(source, "it has no files");
    for (const std::string& name : names) {
      add(name);
      if (!indexes_.contains(wire::listed_path(list_.directory, name))) refuse(name, "it is not listed");
    }
  }
  Environment::system().make_folder(root_);
  if (!list_.files.empty()) check_room(bytes, folders.size() + list_.files.size());
  for (const std::string& folder : folders) Environment::system().make_folder(root_ + folder);
}

std::string FileSet::with_original_names(std::string message) const {
  if (!root_.empty()) absl::StrReplaceAll({{root_, ""}}, &message);
  return message;
}

void FileSet::write(const wire::Parts& parts, const wire::Piece& piece) {
  check_room(wire::size_of_piece(list_, parts), 0);
  wire::write_piece(list_, parts, piece, [this](uint32_t file) { return path_of(file); });
  const std::lock_guard lock(counting_);
  for (const wire::FilePart& part : parts) written_[part.file] += part.bytes;
}

wire::Piece FileSet::read(const wire::Parts& parts, wire::Codec codec) const {
  return wire::read_piece(list_, parts, codec, [this](uint32_t file) { return path_of(file); });
}

void FileSet::seal(const SharedPaths& shared) {
  const std::scoped_lock lock(filling_, counting_);
  for (uint32_t file = 0; file < list_.files.size(); ++file) {
    wire::ListedFile& listed = list_.files[file];
    std::error_code missing;
    if (!listed.shared.empty()) {
      listed.bytes = take_shared(shared, file);
    } else if (fs::file_size(path_of(file), missing) == written_[file] && written_[file] >= listed.bytes) {
      listed.bytes = written_[file];
    } else {
      throw Error(ErrorCode::invalid, escape(listed.path) + " was not uploaded whole");
    }
    is_present_[file] = true;
  }
}

void FileSet::complete(const SharedPaths& shared, const std::function<bool(uint32_t)>& wanted,
                       const std::function<void(const std::vector<wire::Parts>&)>& fetch) {
  const std::lock_guard lock(filling_);
  const auto is_missing = [&](uint32_t file) { return !is_present_[file] && wanted(file); };
  for (uint32_t file = 0; file < list_.files.size(); ++file) {
    const wire::ListedFile& listed = list_.files[file];
    if (listed.shared.empty() || !is_missing(file)) continue;
    // This node may not share that path after all, or see another file there.
    storage::attempt([&] { is_present_[file] = take_shared(shared, file) == listed.bytes; });
    if (!is_present_[file]) Environment::system().remove(path_of(file));
  }
  const std::vector<wire::Parts> pieces = wire::cut_into_pieces(list_, is_missing);
  if (!pieces.empty()) fetch(pieces);
  for (const wire::Parts& parts : pieces) {
    for (const wire::FilePart& part : parts) is_present_[part.file] = true;
  }
}

fs::path FileSet::path_of(uint32_t file) const {
  return root_.empty() ? origins_[file] : fs::path(root_ + list_.files[file].path);
}

// Workers read the very file that was checked, whatever its name leads to by then.
uint64_t FileSet::take_shared(const SharedPaths& shared, uint32_t file) {
  const std::string& name = list_.files[file].shared;
  Descriptor opened = shared.open(name);
  const fs::path original = path_through(opened);
  if (!fs::is_regular_file(original)) throw Error(ErrorCode::invalid, name + " is not a regular file");
  if (::access(original.c_str(), R_OK) != 0) throw Error::from_errno("the node cannot read " + name);
  const uint64_t bytes = fs::file_size(original);
  if (bytes >= least_pinned_bytes && all_pins < ::sysconf(_SC_OPEN_MAX) / 4) {
    fs::create_symlink(original, path_of(file));
    pins_.push_back(std::move(opened));
    ++all_pins;
  } else {
    check_room(bytes, 0);
    fs::copy_file(original, path_of(file));
  }
  return bytes;
}

void FileSet::check_room(uint64_t bytes, uint64_t files) const {
  struct statvfs disk{};
  if (::statvfs(root_.c_str(), &disk) != 0) throw Error::from_errno("cannot measure the node's disk");
  const uint64_t free = disk.f_bavail * disk.f_frsize;
  const uint64_t spared = std::min(disk.f_blocks * disk.f_frsize / 10, max_spared_bytes);
  if (bytes + files * disk.f_frsize + spared <= free &&
      (disk.f_files == 0 || files + spared_inodes <= disk.f_favail))
    return;
  throw Error(
      ErrorCode::failed,
      fmt::format("the node has no room for these files: its disk has {} MiB free, of which it keeps {} "
                  "for the store; free some, or put the files under a shared path",
                  free >> 20, spared >> 20));
}

}  // namespace rowmill::actors
