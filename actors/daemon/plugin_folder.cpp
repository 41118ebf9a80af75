#include "actors/daemon/plugin_folder.hpp"

#include <fcntl.h>

#include <rowmill/bytes.hpp>
#include <rowmill/text.hpp>

#include <thread>

#include "kernel/base/environment.hpp"
#include "kernel/loader/bundle.hpp"
#include "kernel/loader/content_hash.hpp"
#include "kernel/wire/plugin_messages.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds settling_time{100};
constexpr uint64_t piece_bytes = 1 << 20;

// A bundle that is cut off starts with a whole library, and goes on with another.
bool is_whole(const loader::LibraryFile& file) {
  if (file.section(".dynamic").empty()) return false;
  if (loader::read_bundle_parts(file).size() > 1) return true;
  const auto header = load<Elf64_Ehdr>(file.read(0, sizeof(Elf64_Ehdr)).data());
  const uint64_t end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  return file.size() < end + SELFMAG || file.read(end, SELFMAG) != ELFMAG;
}

// It is read rather than mapped, since somebody may overwrite it meanwhile.
std::optional<std::string> hash_if_whole(const fs::path& path) {
  try {
    const loader::LibraryFile file(path);
    if (!is_whole(file) || file.size() > 2 * wire::max_deployed_bytes) return std::nullopt;
    std::string hashes;
    for (uint64_t done = 0; done < file.size(); done += piece_bytes)
      hashes += loader::hash_of_bytes(file.read(done, std::min(piece_bytes, file.size() - done)));
    ::fsync(Descriptor::open(path, O_RDONLY).get());  // this may be the only copy
    return loader::hash_of_bytes(hashes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void PluginFolder::look() {
  loader::FileStamps seen = stamps();
  if (seen == settled_) return;
  std::this_thread::sleep_for(settling_time);
  for (const auto& [name, stamp] : seen) files_[name];
  for (auto& [name, file] : files_) {
    const loader::FileStamp stamp = seen.contains(name) ? seen[name] : loader::FileStamp{};
    if (stamp == file.stamp && file.hash) continue;
    file = {stamp, stamp.exists() ? hash_if_whole(path_ / name) : ""};
    if (loader::FileStamp::of(path_ / name) == stamp) continue;
    file.hash.reset();
    seen[name] = {};  // equal to no later look
  }
  settled_ = std::move(seen);
}

void PluginFolder::replace(const std::string& name, const std::string& hash, const fs::path& copy) {
  const fs::path target = path_ / name;
  if (!hash.empty() && hash_if_whole(copy) != hash)
    throw Error(ErrorCode::damaged, "its copy has another hash");
  if (loader::FileStamp::of(target) != files_[name].stamp)
    throw Error(ErrorCode::conflict, "it has just changed");
  Environment& system = Environment::system();
  hash.empty() ? system.remove(target) : system.rename(copy, target);
  files_[name] = {loader::FileStamp::of(target), hash};
  settled_.erase(name);
  if (!hash.empty()) settled_[name] = files_[name].stamp;
  system.sync_folder(path_);
}

loader::FileStamps PluginFolder::stamps() const {
  loader::FileStamps found;
  for (const std::string& name : Environment::system().list(path_)) {
    const loader::FileStamp stamp = loader::FileStamp::of(path_ / name);
    if (stamp.exists() && !name.starts_with('.')) found[name] = stamp;
  }
  return found;
}

}  // namespace rowmill::actors
