// The daemon's part in planning a job: what comes before a worker has constructed it, and what comes after.
#pragma once

#include <memory>
#include <vector>

#include "actors/daemon/job_files.hpp"
#include "actors/daemon/node.hpp"
#include "actors/engine/job_plan.hpp"

namespace rowmill::actors {

// Checks the request, pins its plugins, and shares out the cores and the memory.
engine::JobPlan begin_plan(const Node& node, const wire::RunJob& request, JobFiles& files);

// Checks what the job declared against the tables, pins them all at one instant and cuts the work into tasks.
// Keep the snapshots while the plan is in use.
std::vector<std::shared_ptr<const storage::TableSnapshot>> complete_plan(const Node& node,
                                                                         const wire::RunJob& request,
                                                                         JobFiles& files,
                                                                         engine::JobPlan& plan);

}  // namespace rowmill::actors
