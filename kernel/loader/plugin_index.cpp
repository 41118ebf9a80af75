#include "kernel/loader/plugin_index.hpp"

#include <fmt/format.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <set>

#include "kernel/base/environment.hpp"

namespace rowmill::loader {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view upload_prefix = ".upload-";
constexpr std::string_view fetch_prefix = ".part-";  // of a copy from another node

std::vector<PluginIndex::Entry> describe(const fs::path& path) {
  std::vector<PluginIndex::Entry> entries;
  try {
    for (const Label& label : read_labels(path)) entries.push_back({path, label, label.problem()});
  } catch (const Error& error) {
    entries = {{path, std::nullopt, error.what()}};
  }
  return entries;
}

bool offers(const PluginIndex::Entry& entry, PluginKind kind, std::string_view name) {
  return entry.label && entry.label->names(kind, name);
}

void mark_namesakes(std::vector<PluginIndex::Entry>& entries) {
  for (auto first = entries.begin(); first != entries.end(); ++first) {
    for (auto later = first + 1; first->label && later != entries.end(); ++later) {
      if (!offers(*later, first->label->kind, first->label->name)) continue;
      later->problem = "it is hidden by " + first->path.string();
      if (later->path.parent_path() == first->path.parent_path()) {
        first->problem = later->path.string() + " has a plugin of the same name; remove one of the two";
      }
    }
  }
}

[[noreturn]] void fail_unknown(const std::vector<PluginIndex::Entry>& entries, PluginKind kind,
                               std::string_view name) {
  std::set<std::string> names;
  std::string refused;
  for (const PluginIndex::Entry& entry : entries) {
    if (!entry.label)
      refused += fmt::format("; {} was refused: {}", escape(entry.path.string()), entry.problem);
    if (entry.label && entry.label->kind == kind) names.insert(escape(entry.label->name));
  }
  throw Error(ErrorCode::not_found, fmt::format("no {0} {1}; the {0}s are {2}{3}", kind_name(kind),
                                                quote(name), fmt::join(names, ", "), refused));
}

}  // namespace

PluginIndex::PluginIndex(std::vector<fs::path> folders, fs::path copies)
    : folders_(std::move(folders)), copies_(std::move(copies)) {
  fs::remove_all(copies_);
  std::error_code ignored;  // a folder that cannot be read must not keep the store from opening
  for (const fs::path& file : fs::directory_iterator(own_folder(), ignored)) {
    const std::string name = file.filename();
    if (name.starts_with(upload_prefix) || name.starts_with(fetch_prefix)) fs::remove(file, ignored);
  }
}

std::vector<PluginIndex::Entry> PluginIndex::list() {
  const std::lock_guard lock(mutex_);
  return scan();
}

PluginFile PluginIndex::pin(PluginKind kind, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const std::vector<Entry> entries = scan();
  const auto found =
      std::ranges::find_if(entries, [&](const Entry& entry) { return offers(entry, kind, name); });
  if (found == entries.end()) fail_unknown(entries, kind, name);
  return with_context(found->path.string(), [&] {
    if (!found->problem.empty()) throw Error(ErrorCode::invalid, found->problem);
    // The file may have been replaced since the scan.
    const PrivateCopy copy = current_copy(found->path);
    for (const Label& label : copy.labels()) {
      if (label.names(kind, name)) return copy.file_of(label);
    }
    throw Error(ErrorCode::not_found, "it has just been replaced by a file without " + quote(name));
  });
}

PrivateCopy PluginIndex::copy_of(const fs::path& file) {
  if (std::unique_lock lock(mutex_); libraries_.contains(file)) return current_copy(file);
  return {file, copies_};
}

fs::path PluginIndex::upload_path(uint64_t upload) const {
  return own_folder() / fmt::format("{}{:016x}", upload_prefix, upload);
}

PrivateCopy PluginIndex::current_copy(const fs::path& file) {
  std::optional<PrivateCopy>& copy = libraries_.at(file).copy;
  if (!copy || !are_current(copy->sources())) copy.emplace(file, copies_);
  return *copy;
}

std::vector<PluginIndex::Entry> PluginIndex::scan() {
  Environment& files = Environment::system();
  std::map<fs::path, Library> known = std::exchange(libraries_, {});
  std::vector<Entry> entries;
  for (const fs::path& folder : folders_) {
    if (!files.exists(folder)) continue;
    for (const std::string& name : files.list(folder)) {
      const fs::path path = folder / name;
      const FileStamp stamp = path.extension() == ".so" ? FileStamp::of(path) : FileStamp{};
      if (!stamp.exists()) continue;
      Library& library = libraries_[path] = std::move(known[path]);
      if (library.stamp != stamp) library = {stamp, describe(path), std::nullopt};
      entries.insert(entries.end(), library.entries.begin(), library.entries.end());
    }
  }
  mark_namesakes(entries);
  return entries;
}

}  // namespace rowmill::loader
