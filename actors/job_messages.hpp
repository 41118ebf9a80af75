// What a job's actor in the daemon and its workers say to each other, in this order:
//
//   worker: WorkerReady    daemon: PlanJob       worker 0: JobPlanned
//   daemon: StartJob       worker: Mapped        daemon: Shuffle         worker: Reduced
//
// A worker sends WorkerProgress meanwhile, and a Failure instead if it cannot go on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "actors/engine/job_plan.hpp"
#include "actors/engine/map_output.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::actors {

struct WorkerReady {
  uint64_t token = 0;  // random; from the worker's command line
  ROWMILL_MESSAGE("worker_ready", token)
};

struct PlanJob {
  engine::JobPlan plan;
  ROWMILL_MESSAGE("plan_job", plan)
};

struct JobPlanned {
  engine::JobPlan plan;
  engine::Tally::Totals totals;
  ROWMILL_MESSAGE("job_planned", plan, totals)
};

struct StartJob {
  engine::JobPlan plan;
  uint32_t worker = 0;
  std::vector<std::string> sockets;  // of the workers, by number; each listens before it sends Mapped
  ROWMILL_MESSAGE("start_job", plan, worker, sockets)
};

struct WorkerProgress {
  uint64_t steps = 0;  // tasks, and then slices, since the start
  engine::Tally::Totals totals;
  ROWMILL_MESSAGE("worker_progress", steps, totals)
};

struct Mapped {
  std::vector<engine::Sample> samples;
  ROWMILL_MESSAGE("mapped", samples)
};

struct Shuffle {
  std::vector<std::string> bounds;
  ROWMILL_MESSAGE("shuffle", bounds)
};

struct Reduced {
  std::map<uint32_t, std::vector<std::string>> files;  // by reducer
  engine::Tally::Totals totals;
  ROWMILL_MESSAGE("reduced", files, totals)
};

// From a partitioner to a reducer. Between workers it travels over ZeroMQ.
struct Delivery {
  uint32_t lane = 0;  // of the sender, within its worker
  uint32_t reducer = 0;
  uint64_t cost = 0;
  std::optional<engine::Piece> piece;  // nothing: the partitioner has no more
  ROWMILL_MESSAGE("delivery", lane, reducer, cost, piece)
};

// The answer to a Delivery with a piece: its credit, back.
struct Receipt {
  uint32_t lane = 0;
  uint32_t reducer = 0;
  uint64_t cost = 0;
  ROWMILL_MESSAGE("receipt", lane, reducer, cost)
};

}  // namespace rowmill::actors
