#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/daemon/node.hpp"
#include "actors/engine/job_plan.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

// Where a job's files gather, and the one step that makes them show. Destroying it without that step leaves
// no trace, provided that the workers have gone.
class JobOutput {
 public:
  // Throws if the request's output is no place that a job could write to.
  static std::unique_ptr<JobOutput> open(const Node& node, const wire::RunJob& request);

  virtual ~JobOutput() = default;

  // Tells the plan where to write, and the job what the output declares.
  virtual void describe(engine::JobPlan& plan) const = 0;
  // Throws if a job that writes these would be refused at its commit.
  virtual void accept(const std::vector<engine::DeclaredColumn>& targets) = 0;
  // `files` are named by the reducers, oldest first. Durable on return.
  virtual void commit(std::vector<std::string> files) = 0;
};

}  // namespace rowmill::actors
