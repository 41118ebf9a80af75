#include "storage/log/log_writer.hpp"

#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <utility>

#include "storage/attempt.hpp"

namespace rowmill::storage {
namespace {

// A last file that is no longer needed is replaced only if it is worth two syncs.
constexpr uint64_t negligible_bytes = 32 << 10;

}  // namespace

LogWriter::LogWriter(Environment& environment, std::filesystem::path folder, const LogTail& tail,
                     uint64_t file_bytes)
    : environment_(environment),
      folder_(std::move(folder)),
      file_bytes_(file_bytes),
      file_start_(tail.file_start),
      end_(tail.end),
      needs_repair_(!tail.sealed) {
  if (!needs_repair_) return;
  const std::optional<Error> failure = attempt([&] { repair(); });
  // An empty last file has nothing to make durable, and a full disk may have no room to write it again.
  if (failure && end_ > file_start_) throw Error(*failure);
}

LogWriter::~LogWriter() {
  // Without a seal, the next start merely takes some syncs.
  if (file_) attempt([&] { file_->append(bytes_of(GroupHeader::of({}, end_))); });
}

LogOffset LogWriter::append(std::string_view records) {
  const std::lock_guard lock(mutex_);
  if (needs_repair_) repair();
  if (end_ - file_start_ >= file_bytes_) start_file();
  if (!file_) file_ = reopen();
  const std::optional<Error> failure = attempt([&] {
    file_->append(bytes_of(GroupHeader::of(records, end_)));
    file_->append(records);
    file_->sync();
  });
  if (!failure) return std::exchange(end_, end_ + sizeof(GroupHeader) + records.size());
  // The disk may hold the group even so.
  if (attempt([&] { repair(); })) {
    throw Error(ErrorCode::uncertain,
                std::string(failure->what()) + "; the write may still take effect at the next start");
  }
  throw Error(*failure);
}

void LogWriter::release_before(LogOffset offset) {
  LogOffset last_start = 0;
  {
    const std::lock_guard lock(mutex_);
    if (needs_repair_) repair();
    if (offset == end_ && end_ - file_start_ > negligible_bytes) start_file();
    last_start = file_start_;
  }
  const std::vector<LogOffset> starts = list_log_files(environment_, folder_);
  for (size_t next = 1; next < starts.size() && starts[next] <= std::min(offset, last_start); ++next) {
    environment_.remove(log_file_path(folder_, starts[next - 1]));
  }
}

void LogWriter::verify(LogOffset from) {
  const std::lock_guard lock(mutex_);
  read_log(environment_, folder_, from, end_, [](LogOffset, std::string_view) {});
}

std::unique_ptr<WritableFile> LogWriter::reopen() {
  return environment_.reopen(log_file_path(folder_, file_start_), FileSignature::size + end_ - file_start_);
}

// There is no way back: once the new file may exist, replay ends the old one where the new one starts.
void LogWriter::start_file() {
  file_start_ = end_;
  repair();
}

void LogWriter::repair() {
  needs_repair_ = true;
  file_.reset();
  std::unique_ptr<WritableFile> file;
  const std::filesystem::path path = log_file_path(folder_, file_start_);
  if (environment_.exists(path) && environment_.map(path).bytes.size() > FileSignature::size) {
    file = reopen();
  } else {
    file = environment_.create(path);
    file->append(log_signature.bytes());
  }
  file->sync();
  environment_.sync_folder(folder_);
  file_ = std::move(file);
  needs_repair_ = false;
}

}  // namespace rowmill::storage
