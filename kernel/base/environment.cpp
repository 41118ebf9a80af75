#include "kernel/base/environment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <rowmill/error.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "kernel/base/descriptor.hpp"

namespace rowmill {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const char* attempt, const fs::path& path, int number = errno) {
  throw Error::from_errno(std::string("cannot ") + attempt + " " + path.string(), number);
}

class PosixFile final : public WritableFile {
 public:
  PosixFile(fs::path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail("write", path_);
      bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    }
  }

  // Only a hint: a write that fails shows in sync().
  void start_writeback() override { ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE); }

  void sync() override {
    if (::fdatasync(file_.get()) != 0) fail("sync", path_);
  }

 private:
  fs::path path_;
  Descriptor file_;
};

class PosixEnvironment final : public Environment {
 public:
  std::unique_ptr<WritableFile> create(const fs::path& path) override {
    return std::make_unique<PosixFile>(path, Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC));
  }

  std::unique_ptr<WritableFile> reopen(const fs::path& path, uint64_t size) override {
    Descriptor file = Descriptor::open(path, O_WRONLY | O_APPEND);
    if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) fail("truncate", path);
    return std::make_unique<PosixFile>(path, std::move(file));
  }

  SharedBytes map(const fs::path& path) override {
    const Descriptor file = Descriptor::open(path, O_RDONLY);
    struct stat status{};
    if (::fstat(file.get(), &status) != 0) fail("read", path);
    const auto size = static_cast<size_t>(status.st_size);
    if (size == 0) return {};
    void* address = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
    if (address == MAP_FAILED) fail("map", path);
    return {{static_cast<const char*>(address), size},
            std::shared_ptr<void>(address, [size](void* mapped) { ::munmap(mapped, size); })};
  }

  bool exists(const fs::path& path) override {
    if (::access(path.c_str(), F_OK) == 0) return true;
    if (errno != ENOENT) fail("look for", path);
    return false;
  }

  std::vector<std::string> list(const fs::path& folder) override {
    std::error_code failure;
    std::vector<std::string> names;
    for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
         entry.increment(failure)) {
      names.push_back(entry->path().filename());
    }
    if (failure) fail("list", folder, failure.value());
    std::ranges::sort(names);
    return names;
  }

  void make_folder(const fs::path& folder) override {
    if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail("create", folder);
  }

  void sync_folder(const fs::path& folder) override {
    if (::fsync(Descriptor::open(folder, O_RDONLY | O_DIRECTORY).get()) != 0) fail("sync", folder);
  }

  void rename(const fs::path& from, const fs::path& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) fail("rename", from);
  }

  void remove(const fs::path& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail("remove", path);
  }

  int64_t now_milliseconds() override {
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  }
};

}  // namespace

Descriptor Descriptor::open(const fs::path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) fail("open", path);
  return file;
}

Environment& Environment::system() {
  static PosixEnvironment environment;
  return environment;
}

}  // namespace rowmill
