#include "actors/daemon/plugin_deployment.hpp"

#include <fmt/format.h>

#include <rowmill/text.hpp>

#include <mutex>
#include <set>

#include "actors/daemon/plugin_inspection.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/loader/bundle.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using Entry = loader::PluginIndex::Entry;

constexpr size_t max_name_bytes = 255;

void check_name(const std::string& name) {
  if (name.empty() || name.size() > max_name_bytes || name.starts_with('.') ||
      name.find('/') != std::string::npos || escape(name) != name) {
    throw Error(ErrorCode::invalid,
                fmt::format("{} cannot be the name of a deployed file: that has 1 to {} bytes of UTF-8, no "
                            "control character, slash or backslash, and no dot first",
                            quote(name), max_name_bytes));
  }
}

// Returns the size of all the files.
uint64_t check_files(const std::vector<wire::DeployedFile>& files) {
  uint64_t total = 0;
  std::set<std::string> names;
  for (const auto& [name, size] : files) {
    check_name(name);
    if (!names.insert(name).second)
      throw Error(ErrorCode::invalid, "two of the files are named " + quote(name));
    total += std::min(size, wire::max_deployed_bytes + 1);
  }
  if (total > wire::max_deployed_bytes || files.size() > wire::max_deployed_files) {
    throw Error(ErrorCode::invalid, fmt::format("a plugin and its libraries are at most {} files and {} MiB",
                                                wire::max_deployed_files, wire::max_deployed_bytes >> 20));
  }
  if (!files.front().name.ends_with(".so"))
    throw Error(ErrorCode::invalid, "a plugin is a shared library whose name ends in .so");
  return total;
}

// Returns whether the file is now whole and synced.
bool append_piece(const fs::path& upload, const wire::DeployPlugin& piece) {
  const uint64_t total = check_files(piece.files);
  if (piece.offset != static_cast<uint64_t>(loader::FileStamp::of(upload).size) ||
      piece.offset + piece.bytes.size() > total) {
    throw Error(ErrorCode::conflict, "the upload was interrupted; deploy it again");
  }
  Environment& files = Environment::system();
  files.make_folder(upload.parent_path());
  const auto file = piece.offset == 0 ? files.create(upload) : files.reopen(upload, piece.offset);
  file->append(piece.bytes);
  if (piece.offset + piece.bytes.size() < total) return false;

  std::vector<loader::BundlePart> parts;
  parts.reserve(piece.files.size());
  for (const auto& [name, size] : piece.files) parts.push_back({name, size});
  file->append(loader::bundle_trailer(parts));
  file->sync();
  return true;
}

std::string title_of(const loader::Label& label) {
  return fmt::format("the {} {}", loader::kind_name(label.kind), quote(label.name));
}

bool is_of_the_system(const std::string& library) {
  return library.starts_with("/lib") || library.starts_with("/usr/lib");
}

// A whole upload, on its way to the name `target`.
class Deployment {
 public:
  Deployment(loader::PluginIndex& index, fs::path upload, fs::path target)
      : index_(index),
        upload_(std::move(upload)),
        target_(std::move(target)),
        labels_(loader::read_labels(upload_)) {}

  wire::Deployed carry_out() {
    try_out();
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    const fs::path predecessor = find_predecessor();
    // By way of the old name, so that there are never two files with one plugin, or none.
    Environment& files = Environment::system();
    files.rename(upload_, predecessor);
    files.rename(predecessor, target_);
    files.sync_folder(index_.own_folder());
    files.sync_folder(index_.own_folder().parent_path());
    index_.list();  // lets go of the predecessor's copy
    return {std::move(plugins_), {notes_.begin(), notes_.end()}};
  }

 private:
  void try_out() {
    std::vector<Entry> entries;
    for (const loader::Label& label : labels_) {
      if (count_namesakes(label) > 1) throw Error(ErrorCode::invalid, "it has " + title_of(label) + " twice");
      entries.push_back({upload_, label});
    }
    const std::vector<Inspection> inspections = inspect(index_, entries);
    for (size_t number = 0; number < labels_.size(); ++number) {
      const InspectionReport& report = inspections[number].report;
      if (!report.loads) throw Error(ErrorCode::invalid, report.problem);
      plugins_.push_back(inspections[number].describe({target_, labels_[number]}));
      if (!report.problem.empty()) notes_.insert(title_of(labels_[number]) + ": " + plugins_.back().problem);
      for (const std::string& library : report.found_libraries) {
        if (is_of_the_system(library)) continue;
        notes_.insert("it uses " + escape(library) + " where that lies; to deploy that too, add --with");
      }
    }
  }

  // The file that gives way, if there is one, or else the target.
  fs::path find_predecessor() {
    const std::vector<Entry> entries = index_.list();
    std::set<fs::path> rivals;
    for (const Entry& entry : entries) {
      if (!entry.label || count_namesakes(*entry.label) == 0) continue;
      if (entry.path.parent_path() != index_.own_folder()) {
        notes_.insert(title_of(*entry.label) + " hides the bundled one");
      } else if (entry.path != target_) {
        rivals.insert(entry.path);
      }
    }
    for (const Entry& entry : entries) {
      if (!entry.label || count_namesakes(*entry.label) != 0) continue;
      if (rivals.contains(entry.path)) fail_rival(entry.path);
      if (entry.path == target_)
        notes_.insert(title_of(*entry.label) + " went with the file that it replaces");
    }
    if (rivals.empty()) return target_;
    if (rivals.size() > 1 || Environment::system().exists(target_)) fail_rival(*rivals.begin());
    notes_.insert("it replaces " + escape(rivals.begin()->filename().string()));
    return *rivals.begin();
  }

  size_t count_namesakes(const loader::Label& label) const {
    return static_cast<size_t>(std::ranges::count_if(
        labels_, [&](const loader::Label& ours) { return ours.names(label.kind, label.name); }));
  }

  [[noreturn]] static void fail_rival(const fs::path& rival) {
    throw Error(ErrorCode::conflict, escape(rival.string()) +
                                         " has a plugin of the same name; remove that "
                                         "file, or give this one its name");
  }

  loader::PluginIndex& index_;
  fs::path upload_;
  fs::path target_;
  std::vector<loader::Label> labels_;
  std::vector<wire::PluginInfo> plugins_;
  std::set<std::string> notes_;
};

}  // namespace

wire::Deployed deploy(loader::PluginIndex& index, const wire::DeployPlugin& piece) {
  if (piece.files.empty()) throw Error(ErrorCode::invalid, "there is no file to deploy");
  const std::string& name = piece.files.front().name;
  const fs::path upload = index.upload_path(piece.upload);
  try {
    if (!append_piece(upload, piece)) return {};
    return Deployment(index, upload, index.own_folder() / name).carry_out();
  } catch (const std::exception& failure) {
    std::error_code ignored;
    fs::remove(upload, ignored);
    throw Error::from(failure).within("cannot deploy " + quote(name));
  }
}

}  // namespace rowmill::actors
