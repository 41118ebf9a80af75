// The daemon's part in planning a job: what comes before a worker has constructed it, and what comes after.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "actors/daemon/job_files.hpp"
#include "actors/daemon/job_host.hpp"
#include "actors/daemon/job_tasks.hpp"
#include "actors/daemon/node.hpp"

namespace rowmill::actors {

// Where a job runs. Hosts are numbered by their place here, and the first is the supervising node.
struct JobHosts {
  std::vector<storage::NodeId> nodes;
  std::vector<JobHost*> sites;
  std::vector<storage::NodeId> file_holders;  // which have the files that are not shared
};

// This node, and every other that takes work.
std::vector<storage::NodeId> choose_hosts(const Node& node, const std::set<storage::NodeId>& shunned);

// Checks the request, pins its plugins, and shares out the cores and the memory.
engine::JobPlan begin_plan(const Node& node, const wire::RunJob& request, JobFiles& files,
                           std::span<const storage::NodeId> hosts = {});

// Checks what the job declared against the tables, has the hosts pin them all at one instant, and cuts the
// work into tasks. Returns what share_out_tasks does.
std::vector<HostSet> complete_plan(const Node& node, const wire::RunJob& request, const JobFiles& files,
                                   const JobHosts& hosts, engine::JobPlan& plan);

}  // namespace rowmill::actors
