#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "storage/log/log_file.hpp"

namespace rowmill::storage {

// How the log's last file ends.
struct LogTail {
  LogOffset file_start = 0;
  LogOffset end = 0;        // after the last whole group
  bool sealed = false;      // all up to `end` is known to be durable
  uint64_t torn_bytes = 0;  // after `end`, of a group whose sync never finished
};

using GroupVisitor = std::function<void(LogOffset offset, std::string_view records)>;

// Visits each group from `from` on. Throws `damaged`, naming the file, if a group is bad or missing that lies
// before `synced_until` or before any other group.
LogTail read_log(Environment& environment, const std::filesystem::path& folder, LogOffset from,
                 LogOffset synced_until, const GroupVisitor& visit);

}  // namespace rowmill::storage
