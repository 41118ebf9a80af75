#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/daemon/job_records.hpp"
#include "actors/daemon/node.hpp"
#include "actors/engine/output_part.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

// Where a job's files gather, and the one step that makes them show. Destroying it without that step leaves
// no trace, provided that the workers have gone.
class JobOutput {
 public:
  using Parts = std::map<uint32_t, engine::WrittenPart>;
  // The node on which each file lies, unless it is this one.
  using Holders = std::map<std::string, uint64_t>;

  // Throws if the request's outputs are no place that a job could write to. The references must outlive it.
  static std::unique_ptr<JobOutput> open(const Node& node, const wire::RunJob& request,
                                         const JobEntry& entry);

  virtual ~JobOutput() = default;

  // For each output, the start of its files' paths on this node. Each attempt adds a number and a dash.
  const std::vector<std::string>& stems() const { return stems_; }
  // Throws if a job that writes these would be refused at its commit.
  virtual void accept(const std::vector<engine::Target>& targets) = 0;
  // Durable on return. Returns notes for the job's summary.
  virtual std::vector<std::string> commit(const Parts& parts, Holders holders) = 0;

 protected:
  std::vector<std::string> stems_;
};

}  // namespace rowmill::actors
