// The log's files, and the groups of records in them. docs/formats/log.md has the layout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "kernel/base/checksum.hpp"
#include "kernel/base/sealed_file.hpp"

namespace rowmill::storage {

// The bytes of all groups that a store has ever logged before some point. A file is named by its first.
using LogOffset = uint64_t;

inline constexpr FileSignature log_signature{"RWML-LOG", 1};

// Comes before the records that one sync made durable. A group with no records seals the log: it vouches
// that all before it was synced, and the next group takes its place.
struct GroupHeader {
  uint64_t size = 0;
  uint64_t records_checksum = 0;
  uint64_t own_checksum = 0;

  static GroupHeader of(std::string_view records, LogOffset offset);
  // Whether it is whole, and was written for this place in the log.
  bool belongs_at(LogOffset offset) const;
};

std::filesystem::path log_file_path(const std::filesystem::path& folder, LogOffset start);
// Where each file starts, in order.
std::vector<LogOffset> list_log_files(Environment& environment, const std::filesystem::path& folder);

}  // namespace rowmill::storage
