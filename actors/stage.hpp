// A lane is a chain of four actors in a worker: scanner, mapper, combiner, partitioner. A worker has a lane
// for each core that it uses. This is what the links have in common.
#pragma once

#include <cstdint>
#include <memory>

#include "actors/actor.hpp"
#include "actors/engine/job_share.hpp"
#include "actors/engine/outlet.hpp"

namespace rowmill::actors {

// What each of a worker's actors is given.
struct Crew {
  std::shared_ptr<engine::JobShare> share;
  caf::actor worker;
};

struct Records : Local {
  Batch batch;
  uint32_t split = 0;
  size_t cost = 0;
};

// The cost of Records that the receiver has done with.
struct Credit : Local {
  size_t cost = 0;
};

struct EndOfRecords : Local {};

// The base of the actors that carry a job's data. An exception in any of them fails the job.
class CrewMember : public caf::event_based_actor {
 protected:
  CrewMember(caf::actor_config& config, Crew crew);

  engine::JobShare& share() const { return *crew_.share; }
  const caf::actor& worker() const { return crew_.worker; }

 private:
  Crew crew_;
};

// An actor that passes batches on under credit. It returns credit to the stage before it only when all that
// it has made has left, so a slow stage slows its source.
class Stage : public CrewMember {
 public:
  caf::behavior make_behavior() override;

 protected:
  // The last of a chain has no `downstream`.
  Stage(caf::actor_config& config, Crew crew, caf::actor downstream);

  // Each may call pass_on.
  virtual void process(const Records& /*records*/) {}
  virtual void finish() {}
  // Called while there is credit to spare, for a stage that makes batches unasked. Returns false when it has
  // no more.
  virtual bool produce() { return false; }

  // However much one call passes on, only so much of it waits in memory, and the rest on disk.
  void pass_on(Batch batch, uint32_t split);
  void end();

 private:
  void advance();

  caf::actor upstream_;
  caf::actor downstream_;
  engine::Outlet<Records> outlet_;
  engine::SpillFile spill_;
  size_t owed_ = 0;
  bool ended_ = false;
};

}  // namespace rowmill::actors
