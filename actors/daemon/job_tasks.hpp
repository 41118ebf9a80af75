#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "actors/engine/job_plan.hpp"

namespace rowmill::actors {

// Some of a job's hosts, by number, in rising order.
using HostSet = std::vector<uint32_t>;

// Groups the plan's splits into tasks, and gives each to a worker on one of the hosts that `readers` names
// for it. Hosts get like amounts of each input, in long stretches. Returns, for each host, those that could
// read all that it was given.
std::vector<HostSet> share_out_tasks(engine::JobPlan& plan,
                                     const std::function<const HostSet&(const engine::Split&)>& readers);

}  // namespace rowmill::actors
