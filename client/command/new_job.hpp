#pragma once

#include <filesystem>
#include <string>

namespace rowmill::command {

// Writes a job's project into `folder`, which must be missing or empty, and returns the job's name, which is
// the folder's. After a failure none of its files is left.
std::string write_job_project(const std::filesystem::path& folder);

}  // namespace rowmill::command
