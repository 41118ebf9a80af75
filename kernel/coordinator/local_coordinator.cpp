#include "kernel/coordinator/local_coordinator.hpp"

#include "kernel/base/pack.hpp"
#include "kernel/base/sealed_file.hpp"

namespace rowmill {
namespace {

constexpr FileSignature signature{"RMILLCRD", 1};

}  // namespace

LocalCoordinator::LocalCoordinator(Environment& environment, std::filesystem::path file)
    : environment_(environment), file_(std::move(file)) {
  if (!environment_.exists(file_)) return;
  const SharedBytes content = read_sealed_file(environment_, file_, signature);
  with_context(file_.string(), [&] { entries_ = from_packed<decltype(entries_)>(content.bytes); });
  // The last process may have died between renaming the file and syncing its name.
  environment_.sync_folder(file_.parent_path());
}

std::map<std::string, std::string> LocalCoordinator::read(std::string_view prefix) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> found;
  for (auto entry = entries_.lower_bound(std::string(prefix));
       entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
    found.insert(*entry);
  }
  return found;
}

bool LocalCoordinator::swap(const Entries& expected, const Entries& changes) {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, value] : expected) {
    const auto entry = entries_.find(key);
    if (entry == entries_.end() ? value.has_value() : value != entry->second) return false;
  }
  auto changed = entries_;
  for (const auto& [key, value] : changes) {
    if (value) {
      changed[key] = *value;
    } else {
      changed.erase(key);
    }
  }
  const Buffer content = to_packed(changed);
  try {
    write_sealed_file(environment_, file_, signature, content.view());
  } catch (const Error& error) {
    if (is_on_disk()) throw;
    throw Error(ErrorCode::uncertain, error.what());
  }
  entries_ = std::move(changed);
  return true;
}

// Whether the file holds just what memory does.
bool LocalCoordinator::is_on_disk() {
  try {
    return read_sealed_file(environment_, file_, signature).bytes == to_packed(entries_).view();
  } catch (const Error&) {
    return false;
  }
}

void LocalCoordinator::verify() { read_sealed_file(environment_, file_, signature); }

}  // namespace rowmill
