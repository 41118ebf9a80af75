#include "storage/log/log_reader.hpp"

#include <fmt/format.h>

#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <algorithm>
#include <optional>

namespace rowmill::storage {
namespace {

class FileReader {
 public:
  FileReader(std::string_view file, LogOffset start) : start_(start) {
    // The signature is synced before anything follows it, so alone it may be torn.
    if (file.size() <= FileSignature::size) return;
    log_signature.check(file);
    groups_ = file.substr(FileSignature::size);
  }

  // Reads a file that another follows. Whatever lies after `end` was never part of the log.
  void read_whole(LogOffset from, LogOffset end, const GroupVisitor& visit) {
    groups_ = groups_.substr(0, end - start_);
    if (const LogOffset reached = visit_groups(from, visit); reached != end) fail_at(reached);
  }

  LogTail read_last(LogOffset from, LogOffset synced_until, const GroupVisitor& visit) const {
    LogTail tail{start_, visit_groups(from, visit)};
    if (tail.end < synced_until || tail.end > file_end()) fail_at(tail.end);
    const std::optional<GroupHeader> next = header_at(tail.end);
    const bool has_seal = next && next->size == 0;
    // A group is written only once the one before it is durable.
    const LogOffset claimed_end = next ? tail.end + sizeof(GroupHeader) + next->size : tail.end + 1;
    for (LogOffset later = claimed_end; later < file_end(); ++later) {
      if (header_at(later)) fail_at(tail.end);
    }
    tail.torn_bytes = file_end() - (has_seal ? claimed_end : tail.end);
    tail.sealed = has_seal && tail.torn_bytes == 0;
    return tail;
  }

 private:
  LogOffset file_end() const { return start_ + groups_.size(); }

  std::optional<GroupHeader> header_at(LogOffset offset) const {
    if (offset + sizeof(GroupHeader) > file_end()) return std::nullopt;
    const auto header = load<GroupHeader>(groups_.data() + (offset - start_));
    return header.belongs_at(offset) ? std::optional(header) : std::nullopt;
  }

  // Returns where the whole groups end.
  LogOffset visit_groups(LogOffset offset, const GroupVisitor& visit) const {
    while (const std::optional<GroupHeader> header = header_at(offset)) {
      const std::string_view records = groups_.substr(offset - start_ + sizeof(GroupHeader), header->size);
      if (records.empty() || records.size() != header->size ||
          checksum(records) != header->records_checksum) {
        break;
      }
      visit(offset, records);
      offset += sizeof(GroupHeader) + records.size();
    }
    return offset;
  }

  [[noreturn]] void fail_at(LogOffset offset) const {
    throw Error(ErrorCode::damaged,
                fmt::format("damaged: synced writes from byte {} on are changed or missing",
                            FileSignature::size + offset - start_));
  }

  LogOffset start_;
  std::string_view groups_;
};

}  // namespace

LogTail read_log(Environment& environment, const std::filesystem::path& folder, LogOffset from,
                 LogOffset synced_until, const GroupVisitor& visit) {
  const std::vector<LogOffset> starts = list_log_files(environment, folder);
  auto file = std::ranges::upper_bound(starts, from);
  if (file == starts.begin()) {
    throw Error(ErrorCode::damaged,
                fmt::format("{}: damaged: the file that holds offset {} is missing", folder.string(), from));
  }
  LogTail tail;
  for (--file; file != starts.end(); ++file) {
    const std::filesystem::path path = log_file_path(folder, *file);
    const SharedBytes content = environment.map(path);
    with_context(path.string(), [&] {
      FileReader reader(content.bytes, *file);
      if (file + 1 != starts.end()) {
        reader.read_whole(std::max(from, *file), file[1], visit);
      } else {
        tail = reader.read_last(std::max(from, *file), synced_until, visit);
      }
    });
  }
  return tail;
}

}  // namespace rowmill::storage
