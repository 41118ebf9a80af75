#include "kernel/wire/store_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <rowmill/error.hpp>

#include "kernel/base/environment.hpp"

namespace rowmill::wire {
namespace {

namespace fs = std::filesystem;

// The folder of the store's own files; its presence is what makes a store.
constexpr std::string_view marker = "store";

flock byte_lock(StoreFolder::Lock lock, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(lock), .l_len = 1};
}

}  // namespace

bool StoreFolder::holds_store(const fs::path& folder) {
  return Environment::system().exists(folder / marker);
}

bool StoreFolder::create(const fs::path& folder) {
  if (holds_store(folder)) return false;
  Environment& files = Environment::system();
  fs::path built;
  for (const fs::path& part : fs::absolute(folder) / marker) {
    const fs::path parent = std::exchange(built, built / part);
    if (files.exists(built)) continue;
    files.make_folder(built);
    files.sync_folder(parent);
  }
  files.make_folder(folder / "plugins");
  return true;
}

StoreFolder::StoreFolder(const fs::path& folder) {
  if (!holds_store(folder)) {
    throw Error(ErrorCode::not_found, fmt::format("no store in {}; name one with --data, or make one with "
                                                  "create, import, run or serve",
                                                  folder.string()));
  }
  path_ = fs::canonical(folder);
  Environment::system().make_folder(run_folder());
  run_ = Descriptor::open(run_folder(), O_RDONLY | O_DIRECTORY);
  if (::fchmod(run_.get(), S_IRWXU) != 0) throw Error::from_errno("cannot protect " + run_folder().string());
  locks_ = Descriptor::open(run_folder() / "lock", O_RDWR | O_CREAT);
}

std::string StoreFolder::endpoint(std::string_view socket) const {
  return fmt::format("ipc:///proc/self/fd/{}/{}.sock", run_.get(), socket);
}

void StoreFolder::protect() const {
  for (const fs::path& folder : {path_, path_ / marker, path_ / "plugins"}) {
    struct stat status{};
    if (::stat(folder.c_str(), &status) != 0 || status.st_uid != ::geteuid()) continue;
    if ((status.st_mode & S_ISVTX) != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) continue;
    if (::chmod(folder.c_str(), status.st_mode & S_IRWXU) != 0)
      throw Error::from_errno("cannot protect " + folder.string());
  }
}

bool StoreFolder::try_lock(Lock lock) {
  flock request = byte_lock(lock, F_WRLCK);
  if (::fcntl(locks_.get(), F_OFD_SETLK, &request) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw Error::from_errno("cannot lock " + path_.string());
}

void StoreFolder::lock(Lock lock) {
  flock request = byte_lock(lock, F_WRLCK);
  if (TEMP_FAILURE_RETRY(::fcntl(locks_.get(), F_OFD_SETLKW, &request)) != 0) {
    throw Error::from_errno("cannot lock " + path_.string());
  }
}

void StoreFolder::unlock(Lock lock) {
  flock request = byte_lock(lock, F_UNLCK);
  if (::fcntl(locks_.get(), F_OFD_SETLK, &request) != 0)
    throw Error::from_errno("cannot unlock " + path_.string());
}

bool StoreFolder::is_locked(Lock lock) const {
  flock request = byte_lock(lock, F_WRLCK);
  if (::fcntl(locks_.get(), F_OFD_GETLK, &request) != 0) {
    throw Error::from_errno("cannot inspect the lock of " + path_.string());
  }
  return request.l_type != F_UNLCK;
}

}  // namespace rowmill::wire
