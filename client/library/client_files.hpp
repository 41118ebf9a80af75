// Requests that name files, for a node that does not share this machine's. What lies under none of its shared
// paths is streamed. A transfer whose node is lost starts again, unless it has read from a pipe.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "client/library/client.hpp"

namespace rowmill::client {

using Launch = std::function<wire::JobStatus(const wire::RunJob&)>;

// Uploads the job's files, has `launch` run it, and downloads its output folder.
wire::JobStatus run_remotely(Connection& connection, const wire::RunJob& job, bool detaches,
                             const JobObserver& observer, const Launch& launch);

void export_remotely(Connection& connection, const std::string& snapshot,
                     const std::filesystem::path& folder);
std::string import_remotely(Connection& connection, const std::filesystem::path& folder,
                            const std::string& snapshot);

}  // namespace rowmill::client
