#include "client/command/export_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "client/command/inputs.hpp"
#include "client/command/interrupt_trap.hpp"
#include "client/command/output.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::command {
namespace {

namespace fs = std::filesystem;

constexpr mode_t new_file_mode = 0666;  // less the umask
constexpr size_t piece_bytes = size_t{1} << 20;
constexpr uint64_t writeback_bytes = uint64_t{8} << 20;

fs::path hidden_name_beside(const fs::path& file) {
  return file.parent_path() / fmt::format(".rowmill-{:016x}", random_id());
}

}  // namespace

ExportFile::ExportFile(const std::string& path) : name_(path) {
  if (path.empty() || path == "-") {
    name_ = "standard output";
    stream_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (fs::is_directory(path) || path.ends_with('/')) {
    throw Error(ErrorCode::invalid, path + " names a folder; an export is one file, so give its name");
  } else if (names_a_stream(path)) {
    stream_ = Descriptor::open(path, O_WRONLY | O_APPEND);
  } else {
    target_ = fs::weakly_canonical(fs::absolute(path));
    if (fs::exists(target_) && ::access(target_.c_str(), W_OK) != 0)
      throw Error::from_errno("cannot write to " + name_);
    open_draft();
  }
}

ExportFile::~ExportFile() { remove_draft_name(); }

void ExportFile::open_draft() {
  struct stat old{};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : new_file_mode;
  draft_ = Descriptor(::open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  if (!draft_ && errno == EOPNOTSUPP) {
    draft_name_ = hidden_name_beside(target_);
    draft_ = Descriptor(::open(draft_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
  }
  if (!draft_ || (replaces && ::fchmod(draft_.get(), mode) != 0))
    throw Error::from_errno("cannot write to " + name_);
}

void ExportFile::remove_draft_name() {
  if (!draft_name_.empty()) ::unlink(draft_name_.c_str());
  draft_name_.clear();
}

void ExportFile::hold_back() {
  if (draft_) return;
  std::string path = fs::temp_directory_path() / "rowmill-XXXXXX";
  draft_ = Descriptor(::mkostemp(path.data(), O_CLOEXEC));
  if (!draft_) throw Error::from_errno("cannot create " + path);
  ::unlink(path.c_str());
}

void ExportFile::write(std::string_view bytes) {
  const int failure = write_all((draft_ ? draft_ : stream_).get(), bytes);
  if (failure == EPIPE) throw ReaderGone();
  if (failure != 0) {
    const bool is_held = draft_ && is_stream();
    throw Error::from_errno("cannot write to " + (is_held ? "a temporary file in TMPDIR" : name_), failure);
  }
  unsynced_bytes_ += bytes.size();
  if (is_stream() || unsynced_bytes_ < writeback_bytes) return;
  ::sync_file_range(draft_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // only a hint
  unsynced_bytes_ = 0;
}

Descriptor ExportFile::take_back() {
  Descriptor written = std::move(draft_);
  if (::lseek(written.get(), 0, SEEK_SET) != 0) throw Error::from_errno("cannot read the export's draft");
  remove_draft_name();
  if (!is_stream()) open_draft();
  return written;
}

void ExportFile::publish() {
  if (is_stream()) {
    if (draft_) read_pieces(take_back(), [&](std::string_view piece) { write(piece); });
    return;
  }
  if (::fsync(draft_.get()) != 0) throw Error::from_errno("cannot write to " + name_);
  stop_if_interrupted();
  if (draft_name_.empty()) {
    draft_name_ = hidden_name_beside(target_);
    const std::string draft = fmt::format("/proc/self/fd/{}", draft_.get());
    if (::linkat(AT_FDCWD, draft.c_str(), AT_FDCWD, draft_name_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      throw Error::from_errno("cannot create " + name_);
  }
  if (::rename(draft_name_.c_str(), target_.c_str()) != 0) throw Error::from_errno("cannot create " + name_);
  draft_name_.clear();
  Environment::system().sync_folder(target_.parent_path());
}

void read_pieces(const Descriptor& file, const std::function<void(std::string_view)>& take) {
  for (Buffer piece(piece_bytes);;) {
    stop_if_interrupted();
    const ssize_t size = ::read(file.get(), piece.data(), piece_bytes);
    if (size < 0) throw Error::from_errno("cannot read the export's draft");
    if (size == 0) return;
    take({piece.data(), static_cast<size_t>(size)});
  }
}

void stop_if_interrupted() {
  if (InterruptTrap::sprung()) throw Error(ErrorCode::failed, "interrupted");
}

}  // namespace rowmill::command
