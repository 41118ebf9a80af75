#include "plugins/formats/bytes/source.hpp"

#include <rowmill/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace rowmill::formats {
namespace {

class FileRange final : public Source {
 public:
  FileRange(const File& file, uint64_t begin, uint64_t end) : file_(file), next_(begin), end_(end) {}

  size_t read(char* target, size_t count) override {
    count = std::min<uint64_t>(count, end_ - next_);
    file_.read(next_, target, count);
    next_ += count;
    return count;
  }

 private:
  const File& file_;
  uint64_t next_;
  uint64_t end_;
};

class MemorySource final : public Source {
 public:
  explicit MemorySource(std::string_view bytes) : rest_(bytes) {}

  size_t read(char* target, size_t count) override {
    count = rest_.copy(target, count);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for its writer.
File::File(const std::string& path) : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw Error::from_errno("cannot open the file");
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw Error(ErrorCode::invalid, "not a regular file; give a stream as standard input");
  }
  size_ = static_cast<uint64_t>(status.st_size);
}

File::~File() { ::close(descriptor_); }

void File::read(uint64_t offset, char* target, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor_, target + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error::from_errno("cannot read the file");
    if (got == 0) throw Error(ErrorCode::failed, "the file became shorter while it was being read");
    done += static_cast<size_t>(got);
  }
}

std::string File::read_up_to(uint64_t offset, size_t count) const {
  std::string bytes(std::min<uint64_t>(count, size_ - std::min(offset, size_)), '\0');
  read(offset, bytes.data(), bytes.size());
  return bytes;
}

bool Source::append_to(Buffer& out, size_t count) {
  constexpr size_t first_step = size_t{1} << 20;
  for (size_t goal = out.size(); count > 0;) {
    const size_t size = out.size();
    if (size == goal) goal += std::min(count, std::max(size, first_step));
    out.reserve(goal);
    const size_t got = read(out.data() + size, goal - size);
    if (got == 0) return false;
    out.resize(size + got);
    count -= got;
  }
  return true;
}

std::unique_ptr<Source> file_range(const File& file, uint64_t begin, uint64_t end) {
  return std::make_unique<FileRange>(file, begin, end);
}

std::unique_ptr<Source> memory_source(std::string_view bytes) {
  return std::make_unique<MemorySource>(bytes);
}

bool Lookahead::has(size_t count) {
  constexpr size_t least_read = size_t{32} << 10;
  const std::string_view kept = bytes();
  if (kept.size() >= count) return true;
  if (!kept.empty()) std::memmove(buffer_.data(), kept.data(), kept.size());
  buffer_.resize(kept.size());
  used_ = 0;
  source_->append_to(buffer_, std::max(count - kept.size(), least_read));
  return buffer_.size() >= count;
}

}  // namespace rowmill::formats
