#include "storage/log/log_file.hpp"

#include <fmt/format.h>

#include <rowmill/bytes.hpp>

#include <charconv>
#include <cstddef>

namespace rowmill::storage {
namespace {

uint64_t header_checksum(const GroupHeader& header, LogOffset offset) {
  return checksum(bytes_of(header).substr(0, offsetof(GroupHeader, own_checksum)), offset);
}

}  // namespace

GroupHeader GroupHeader::of(std::string_view records, LogOffset offset) {
  GroupHeader header{records.size(), checksum(records)};
  header.own_checksum = header_checksum(header, offset);
  return header;
}

bool GroupHeader::belongs_at(LogOffset offset) const {
  return own_checksum == header_checksum(*this, offset);
}

std::filesystem::path log_file_path(const std::filesystem::path& folder, LogOffset start) {
  return folder / fmt::format("{:020}.log", start);
}

std::vector<LogOffset> list_log_files(Environment& environment, const std::filesystem::path& folder) {
  std::vector<LogOffset> starts;
  for (const std::string& name : environment.list(folder)) {
    LogOffset start = 0;
    std::from_chars(name.data(), name.data() + name.size(), start);
    if (log_file_path(folder, start).filename() == name) starts.push_back(start);
  }
  return starts;
}

}  // namespace rowmill::storage
