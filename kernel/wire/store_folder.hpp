#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "kernel/base/descriptor.hpp"

namespace rowmill::wire {

// Where a store's daemon and its clients meet: the store's `run` folder, which only its owner can enter.
// It holds the sockets and a lock file, whose bytes are locked one by one. A lock is held until this
// object, or its process, ends.
class StoreFolder {
 public:
  enum class Lock {
    store = 0,     // held by the daemon that has the store open
    resident = 1,  // held by `serve`, also while it waits for an on-demand daemon to end
    starting = 2,  // held by the client that is starting an on-demand daemon
  };

  static bool holds_store(const std::filesystem::path& folder);
  // Makes `folder`, and any parents, the place of a store. Returns false if it was one already.
  static bool create(const std::filesystem::path& folder);

  // Throws not_found if there is no store.
  explicit StoreFolder(const std::filesystem::path& folder);

  // Absolute.
  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path run_folder() const { return path_ / "run"; }
  // A ZeroMQ address that is short however long the path is. Valid in this process while this object is.
  std::string endpoint(std::string_view socket = "daemon") const;

  // Closes the folder to all but its owner. One that is common to all users, such as /tmp, or another user's,
  // stays as it is, and only the store's own folders in it are closed.
  void protect() const;

  bool try_lock(Lock lock);
  void lock(Lock lock);
  void unlock(Lock lock);
  // Whether something other than this object holds it.
  bool is_locked(Lock lock) const;

 private:
  std::filesystem::path path_;
  Descriptor run_;
  Descriptor locks_;
};

}  // namespace rowmill::wire
