#include "kernel/loader/plugin_index.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <fstream>
#include <set>
#include <sstream>

#include "kernel/base/checksum.hpp"
#include "kernel/base/environment.hpp"

namespace rowmill::loader {
namespace {

namespace fs = std::filesystem;

// Read rather than mapped, since the file may be overwritten meanwhile.
std::string read_library(const fs::path& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) throw Error::from_errno("cannot open it");
  std::ostringstream content;
  content << in.rdbuf();
  return std::move(content).str();
}

std::vector<PluginIndex::Entry> describe(const fs::path& path) {
  std::vector<PluginIndex::Entry> entries;
  try {
    for (const Label& label : read_labels(read_library(path))) {
      entries.push_back({path, label, ""});
      if (label.abi_version == ROWMILL_ABI_VERSION) continue;
      entries.back().problem = fmt::format(
          "it was built for plugin ABI version {} and this rowmill has version {}; "
          "build it again",
          label.abi_version, ROWMILL_ABI_VERSION);
    }
  } catch (const Error& error) {
    entries = {{path, std::nullopt, error.what()}};
  }
  return entries;
}

bool offers(const PluginIndex::Entry& entry, PluginKind kind, std::string_view name) {
  return entry.label && entry.label->kind == kind && entry.label->name == name;
}

[[noreturn]] void fail_unknown(const std::vector<PluginIndex::Entry>& entries, PluginKind kind,
                               std::string_view name) {
  std::set<std::string> names;
  std::string refused;
  for (const PluginIndex::Entry& entry : entries) {
    if (!entry.label) refused += fmt::format("; {} was refused: {}", entry.path.string(), entry.problem);
    if (entry.label && entry.label->kind == kind) names.insert(escape(entry.label->name));
  }
  throw Error(ErrorCode::not_found, fmt::format("no {0} {1}; the {0}s are {2}{3}", kind_name(kind),
                                                quote(name), fmt::join(names, ", "), refused));
}

}  // namespace

PluginIndex::PluginIndex(std::vector<fs::path> folders, fs::path copies)
    : folders_(std::move(folders)), copies_(std::move(copies)) {
  fs::remove_all(copies_);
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
    Environment& files = Environment::system();
    fs::path& copy = libraries_.at(found->path).copy;
    if (copy.empty()) {
      const std::string content = read_library(found->path);
      read_labels(content);  // refuses a file that is being written again
      const fs::path named = copies_ / fmt::format("{:016x}.so", checksum(content));
      files.make_folder(copies_);
      files.create(copies_ / "draft")->append(content);
      files.rename(copies_ / "draft", named);
      copy = named;
    }
    return PluginFile{copy, found->label->symbol, found->path};
  });
}

const PluginIndex::Library* PluginIndex::inspect(const fs::path& path) {
  struct stat status{};
  if (path.extension() != ".so" || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return nullptr;
  const Stamp stamp{status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  Library& library = libraries_[path];
  if (library.stamp != stamp) library = {stamp, describe(path), {}};
  return &library;
}

std::vector<PluginIndex::Entry> PluginIndex::scan() {
  Environment& files = Environment::system();
  std::vector<Entry> entries;
  for (const fs::path& folder : folders_) {
    if (!files.exists(folder)) continue;
    for (const std::string& name : files.list(folder)) {
      if (const Library* library = inspect(folder / name)) {
        entries.insert(entries.end(), library->entries.begin(), library->entries.end());
      }
    }
  }
  for (auto first = entries.begin(); first != entries.end(); ++first) {
    for (auto later = first + 1; first->label && later != entries.end(); ++later) {
      if (!offers(*later, first->label->kind, first->label->name)) continue;
      later->problem = "it is hidden by " + first->path.string();
      if (later->path.parent_path() == first->path.parent_path()) {
        first->problem = later->path.string() + " has a plugin of the same name; remove one of the two";
      }
    }
  }
  return entries;
}

}  // namespace rowmill::loader
