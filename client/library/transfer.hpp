#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>

#include "client/library/client.hpp"
#include "kernel/wire/file_lister.hpp"
#include "kernel/wire/file_pieces.hpp"

namespace rowmill::client {

// One attempt at an upload, a download or both, under a new token. What it has left on the node goes with it.
class Transfer {
 public:
  // Streams by their index in the list. "-" is standard input.
  using Streams = std::map<uint32_t, std::string>;

  Transfer(Connection& connection, JobObserver observer);
  Transfer(const Transfer&) = delete;
  ~Transfer();

  uint64_t token() const { return token_; }
  // Whether it has taken bytes that cannot be read again.
  bool has_read_a_stream() const { return has_read_a_stream_; }

  void upload(const wire::FileLister& files, const Streams& streams, bool streams_output);
  // The folder appears by one rename, durably.
  void download(const std::filesystem::path& new_folder);

 private:
  void send(const wire::Parts& parts, wire::Piece piece);
  void send_stream(uint32_t file, const std::string& name);
  void begin_progress(std::string_view activity, const std::vector<wire::Parts>& pieces);
  void advance(const wire::Parts& parts);
  void stop_if_asked() const;

  Connection& connection_;
  JobObserver observer_;
  uint64_t token_;
  bool has_read_a_stream_ = false;
  std::deque<Pending<wire::Done>> unanswered_;
  std::string_view activity_;
  wire::WorkProgress progress_;  // in bytes
};

}  // namespace rowmill::client
