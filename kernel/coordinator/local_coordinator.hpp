#pragma once

#include <filesystem>
#include <mutex>

#include "kernel/base/environment.hpp"
#include "kernel/coordinator/coordinator.hpp"

namespace rowmill {

// The coordinator of a store on one machine: one sealed file, a MessagePack map, replaced at each change.
class LocalCoordinator final : public Coordinator {
 public:
  LocalCoordinator(Environment& environment, std::filesystem::path file);

  std::map<std::string, std::string> read(std::string_view prefix) override;
  bool swap(const Entries& expected, const Entries& changes) override;
  void verify() override;

 private:
  bool is_on_disk();

  Environment& environment_;
  std::filesystem::path file_;
  std::mutex mutex_;
  std::map<std::string, std::string> entries_;
};

}  // namespace rowmill
