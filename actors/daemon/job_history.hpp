#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

#include "kernel/base/environment.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

// The running jobs and the last hundred that ended. Any thread may call. The file is a convenience: trouble
// with it is logged and stops nothing.
class JobHistory {
 public:
  JobHistory(Environment& environment, std::filesystem::path file);

  // Gives the job its id and its start.
  wire::JobStatus open(const wire::RunJob& request);
  void update(const wire::JobStatus& status);
  std::vector<wire::JobStatus> list() const;
  // Writes the jobs that have ended to the file.
  void save();

 private:
  Environment& environment_;
  std::filesystem::path file_;
  std::mutex file_mutex_;
  mutable std::mutex mutex_;
  std::map<uint64_t, wire::JobStatus> jobs_;
};

}  // namespace rowmill::actors
