#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string_view>

#include "storage/log/log_reader.hpp"

namespace rowmill::storage {

// Appends to the log's files and removes them. Any thread may call.
class LogWriter {
 public:
  // Goes on from `tail`, first making it durable unless it is sealed. Files grow to about `file_bytes`.
  LogWriter(Environment& environment, std::filesystem::path folder, const LogTail& tail, uint64_t file_bytes);
  LogWriter(const LogWriter&) = delete;
  // Seals the log, without a sync.
  ~LogWriter();

  // Makes one group durable, and returns its offset. If it throws, the group is not in the log, unless the
  // error is `uncertain`: then the group is replayed if the store ends before the next append succeeds.
  LogOffset append(std::string_view records);

  // Removes the files that hold nothing from `offset` on.
  void release_before(LogOffset offset);

  // Reads back the groups from `from` on. Throws `damaged`.
  void verify(LogOffset from);

 private:
  std::unique_ptr<WritableFile> reopen();
  void start_file();
  void repair();

  Environment& environment_;
  const std::filesystem::path folder_;
  const uint64_t file_bytes_;
  std::mutex mutex_;
  LogOffset file_start_;
  LogOffset end_;
  std::unique_ptr<WritableFile> file_;  // if open, it ends at end_ and is durable
  bool needs_repair_;                   // the last file may be torn, or not durable
};

}  // namespace rowmill::storage
