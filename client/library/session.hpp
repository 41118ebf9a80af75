#pragma once

#include <filesystem>
#include <optional>

#include "client/library/connection.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::client {

// A stay with the daemon of a store on this machine. The daemon drops a session's scans and jobs with it.
class Session {
 public:
  // Starts an on-demand daemon if none serves `folder`. Throws not_found if there is no store.
  explicit Session(const std::filesystem::path& folder);
  // If this was an on-demand daemon's last session, returns once the store is free.
  ~Session();

  Connection& connection() { return *connection_; }

 private:
  bool daemon_is_there() const;
  // Returns false if a daemon was there after all.
  bool start_daemon();
  // Returns false if the daemon is ending or has ended.
  bool greet();
  void await_end(pid_t daemon) const;

  wire::StoreFolder folder_;
  std::optional<Connection> connection_;
};

}  // namespace rowmill::client
