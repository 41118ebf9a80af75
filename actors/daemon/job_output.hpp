#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/daemon/node.hpp"
#include "actors/engine/output_part.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

// Where a job's files gather, and the one step that makes them show. Destroying it without that step leaves
// no trace, provided that the workers have gone.
class JobOutput {
 public:
  using Parts = std::map<uint32_t, engine::WrittenPart>;

  // Throws if the request's outputs are no place that a job could write to.
  static std::unique_ptr<JobOutput> open(const Node& node, const wire::RunJob& request, const JobRecord& job);

  virtual ~JobOutput() = default;

  // For each output, the start of its files' paths.
  const std::vector<std::string>& stems() const { return stems_; }
  // Throws if a job that writes these would be refused at its commit.
  virtual void accept(const std::vector<engine::Target>& targets) = 0;
  // Removes what lost workers wrote.
  void keep_only(const Parts& parts) const;
  // Durable on return. Returns notes for the job's summary.
  virtual std::vector<std::string> commit(const Parts& parts) = 0;

 protected:
  std::vector<std::string> stems_;
};

}  // namespace rowmill::actors
