// Files and the clock, behind one interface so that tests can fake a power cut, a full disk or a clock that
// steps back.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// Immutable bytes and whatever keeps them valid.
struct SharedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// Used by one thread at a time. Destroying it closes the file without a sync.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  // Not buffered: give it large pieces.
  virtual void append(std::string_view bytes) = 0;
  // Asks the disk to start on what was appended, so that a later sync has little left to wait for.
  virtual void start_writeback() = 0;
  // On return the content is durable. The file's name is durable once its folder has been synced.
  virtual void sync() = 0;
};

// Any thread may call. Every failure is an Error that names the path.
class Environment {
 public:
  virtual ~Environment() = default;

  // The real file system and clock.
  static Environment& system();

  // An empty file in place of any that had this name.
  virtual std::unique_ptr<WritableFile> create(const std::filesystem::path& path) = 0;
  // An existing file, cut to `size` bytes, to be appended to.
  virtual std::unique_ptr<WritableFile> reopen(const std::filesystem::path& path, uint64_t size) = 0;
  // The whole file, mapped. It stays readable after the file is removed.
  virtual SharedBytes map(const std::filesystem::path& path) = 0;
  virtual bool exists(const std::filesystem::path& path) = 0;
  // The names in a folder, sorted.
  virtual std::vector<std::string> list(const std::filesystem::path& folder) = 0;
  // Does nothing if the folder exists. Its parent must.
  virtual void make_folder(const std::filesystem::path& folder) = 0;
  virtual void sync_folder(const std::filesystem::path& folder) = 0;
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to) = 0;
  // Does nothing if the file is missing.
  virtual void remove(const std::filesystem::path& path) = 0;
  // Since the Unix epoch.
  virtual int64_t now_milliseconds() = 0;
};

}  // namespace rowmill
