#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "actors/daemon/file_set.hpp"
#include "kernel/wire/store_folder.hpp"
#include "kernel/wire/transport.hpp"

namespace rowmill::actors {

// Where jobs and transfers keep what they need only while they run. The daemon empties it as it starts.
std::filesystem::path work_folder(const wire::StoreFolder& store);

// The uploads and downloads of this node's clients. Any thread may call.
class Transfers {
 public:
  // What a request's paths lead to.
  struct Claim {
    std::shared_ptr<FileSet> files;
    bool was_uploaded = false;
    bool streams_output = false;
  };

  Transfers(const wire::StoreFolder& store, const NetworkConfig& network);

  const std::filesystem::path& folder() const { return folder_; }
  const SharedPaths& shared() const { return shared_; }

  // Neither waits. A session's transfers end with it.
  void open_session(const wire::Peer& client);
  void close_session(const wire::Peer& client);

  void begin(const wire::Peer& client, const wire::BeginUpload& request);
  void write(const wire::Peer& client, const wire::Upload& request);
  // Takes the client's upload, which must have all of `sources`. If it has none, they must be shared.
  Claim claim(const wire::Peer& client, uint64_t token, const std::string& directory,
              const std::vector<std::string>& sources);

  // Keeps files for whoever knows the token: while that client's session lasts, or else until they have lain
  // unread for some minutes.
  void offer(const std::optional<wire::Peer>& client, uint64_t token, std::shared_ptr<FileSet> files);
  // Null if there is no such offer.
  std::shared_ptr<FileSet> find_offer(uint64_t token);
  // Ends the offer, and the client's upload. It does not wait.
  void end(const wire::Peer& client, uint64_t token);

  [[noreturn]] static void fail_lost();
  // Runs `work`, whose failure may be due to the loss of that token's upload, and then says so.
  static void without_upload(uint64_t token, const std::function<void()>& work);

 private:
  using Clock = std::chrono::steady_clock;
  struct Offer {
    std::shared_ptr<FileSet> files;
    std::optional<wire::Peer> client;
    Clock::time_point read_at;
  };

  void sweep(const std::stop_token& stop);
  void discard(std::shared_ptr<FileSet> files);

  std::filesystem::path folder_;
  SharedPaths shared_;
  std::mutex mutex_;
  std::map<wire::Peer, std::map<uint64_t, Claim>> uploads_;  // of each session
  std::map<uint64_t, Offer> offers_;
  std::vector<std::shared_ptr<FileSet>> discarded_;
  std::condition_variable_any has_discarded_;
  std::jthread sweeper_;  // only if the node listens
};

}  // namespace rowmill::actors
