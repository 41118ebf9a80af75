#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "kernel/base/environment.hpp"

namespace rowmill::test {

// Files in memory that know what has been synced, and a clock that moves only when it is set.
class FakeEnvironment final : public Environment {
 public:
  enum class Call { create, reopen, append, sync, sync_folder, rename, remove };
  // Comes before each call that changes something, on its thread. It may wait, or throw in its place.
  using Hook = std::function<void(Call, const std::filesystem::path&)>;

  std::unique_ptr<WritableFile> create(const std::filesystem::path& path) override;
  std::unique_ptr<WritableFile> reopen(const std::filesystem::path& path, uint64_t size) override;
  SharedBytes map(const std::filesystem::path& path) override;
  bool exists(const std::filesystem::path& path) override;
  std::vector<std::string> list(const std::filesystem::path& folder) override;
  void make_folder(const std::filesystem::path& folder) override;
  void sync_folder(const std::filesystem::path& folder) override;
  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  void remove(const std::filesystem::path& path) override;
  int64_t now_milliseconds() override { return now; }

  void set_hook(Hook hook);
  // Replaces a file's content, durably.
  void overwrite(const std::filesystem::path& path, const std::string& content);

  // What the next process finds if this one is killed: all that was written, no more durable than it was.
  std::unique_ptr<FakeEnvironment> after_kill();
  // What a power cut leaves: of each write and each folder entry that was not synced, all, some or nothing.
  std::unique_ptr<FakeEnvironment> after_power_cut(uint64_t seed);

  std::atomic<int64_t> now = 1'000'000;
  std::atomic<bool> full = false;  // appends write half of their bytes and fail
  std::atomic<uint64_t> syncs = 0;
  std::atomic<uint64_t> segment_bytes_written = 0;

 private:
  class File;
  struct Node {
    bool is_folder = false;
    std::string content;
    std::string synced;
    size_t unchanged = 0;  // this many bytes have not been touched since the last sync

    std::string torn(std::mt19937_64& random) const;
  };
  // What a name has stood for since its folder was synced; null is nothing. The last is the present.
  using History = std::vector<std::shared_ptr<Node>>;

  void announce(Call call, const std::filesystem::path& path);
  std::shared_ptr<Node> find(const std::filesystem::path& path) const;
  std::shared_ptr<Node> at(const std::filesystem::path& path) const;
  void link(const std::filesystem::path& path, std::shared_ptr<Node> node);

  std::mutex mutex_;
  Hook hook_;
  std::map<std::string, History> names_{{"/", {std::make_shared<Node>(Node{.is_folder = true})}}};
};

}  // namespace rowmill::test
