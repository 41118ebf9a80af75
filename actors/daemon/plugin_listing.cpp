#include "actors/daemon/plugin_listing.hpp"

#include <mutex>
#include <set>

#include "actors/daemon/log.hpp"
#include "actors/daemon/plugin_inspection.hpp"
#include "kernel/base/sealed_file.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using Entry = loader::PluginIndex::Entry;
using Inspections = std::map<std::string, Inspection>;  // by key_of

constexpr FileSignature signature{"ROWMINSP", 1};

std::string key_of(const Entry& entry) {
  return entry.path.string() + '/' + (entry.label ? entry.label->symbol : "");
}

Inspections read_cache(const fs::path& cache) {
  try {
    return from_packed<Inspections>(read_sealed_file(Environment::system(), cache, signature).bytes);
  } catch (const Error&) {
    return {};
  }
}

// A full disk makes the listing slower, and no more.
void write_cache(const fs::path& cache, const Inspections& inspections) {
  static std::mutex one_writer;
  const std::lock_guard lock(one_writer);
  try {
    write_sealed_file(Environment::system(), cache, signature, to_packed(inspections).view());
  } catch (const Error& error) {
    log_warning(error.what());
  }
}

// Of the entries that have no problem so far.
Inspections inspect_with_cache(loader::PluginIndex& index, const std::vector<Entry>& entries,
                               const fs::path& cache) {
  Inspections cached = read_cache(cache);
  Inspections inspections;
  std::vector<Entry> unknown;
  const int64_t now = Environment::system().now_milliseconds();
  for (const Entry& entry : entries) {
    if (!entry.problem.empty()) continue;
    auto known = cached.extract(key_of(entry));
    if (known && known.mapped().valid_until > now && loader::are_current(known.mapped().sources)) {
      inspections.insert(std::move(known));
    } else {
      unknown.push_back(entry);
    }
  }
  const std::vector<Inspection> fresh = inspect(index, unknown);
  for (size_t number = 0; number < unknown.size(); ++number)
    inspections[key_of(unknown[number])] = fresh[number];
  if (std::ranges::any_of(fresh, &Inspection::valid_until)) write_cache(cache, inspections);
  return inspections;
}

}  // namespace

wire::PluginList list_plugins(loader::PluginIndex& index, const fs::path& cache) {
  const std::vector<Entry> entries = index.list();
  Inspections inspections = inspect_with_cache(index, entries, cache);
  std::set<fs::path> in_use;
  for (const auto& [key, inspection] : inspections) {
    for (const auto& [file, stamp] : inspection.sources) in_use.insert(file);
  }
  wire::PluginList list;
  for (const Entry& entry : entries) {
    const bool is_plugins_library = !entry.label && in_use.contains(entry.path);
    if (!is_plugins_library) list.plugins.push_back(inspections[key_of(entry)].describe(entry));
  }
  return list;
}

}  // namespace rowmill::actors
