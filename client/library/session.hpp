#pragma once

#include <filesystem>
#include <optional>

#include "client/library/connection.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::client {

// The daemon could not open the store.
class CannotStart : public Error {
 public:
  CannotStart(const std::filesystem::path& folder, std::string reason);
  // In the daemon's words.
  const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

// A stay with the daemon of a store. The daemon drops a session's scans and jobs with it.
// If the daemon goes away, the session goes on with the next one, which it starts if need be.
class Session {
 public:
  // Starts an on-demand daemon if none serves `folder`. Throws not_found if there is no store.
  explicit Session(const std::filesystem::path& folder);
  explicit Session(const Remote& remote) : connection_(remote) {}
  // If this was an on-demand daemon's last session, returns once the store is free.
  ~Session();

  Connection& connection() { return *connection_; }

 private:
  void join();
  bool daemon_is_there() const;
  // Returns false if a daemon was there after all.
  bool start_daemon();
  // Returns false if the daemon is ending or has ended.
  bool greet();
  void await_end(pid_t daemon) const;

  // Both are for a store on this machine.
  std::optional<wire::StoreFolder> folder_;
  uint64_t client_id_ = 0;
  std::optional<Connection> connection_;
};

}  // namespace rowmill::client
