// What a job's actor in the daemon and its workers say to each other, in this order:
//
//   worker: WorkerReady    daemon: PlanJob       worker 0: JobPlanned
//   daemon: StartJob       worker: Mapped        daemon: Shuffle         worker: Finished
//
// A job without reducers goes from StartJob to Finished. A worker sends WorkerProgress meanwhile, and a
// Failure or WorkerCrashed instead if it cannot go on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "actors/engine/job_plan.hpp"
#include "actors/engine/output_part.hpp"
#include "actors/engine/piece.hpp"
#include "actors/engine/slicing.hpp"
#include "kernel/wire/frame.hpp"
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

// How a worker listens for those of other hosts.
struct ShuffleNetwork {
  std::string public_key;  // of a pair that serves one shuffle
  std::string secret_key;
  std::string bound_host;
  std::string advertised_host;
  uint16_t first_port = 0;  // 0: any
  uint16_t last_port = 0;
  ROWMILL_FIELDS(public_key, secret_key, bound_host, advertised_host, first_port, last_port)
};

struct StartJob {
  engine::JobPlan plan;
  uint32_t worker = 0;
  uint32_t host = 0;
  std::string socket;  // on which it listens for the other workers of its host
  ShuffleNetwork network;
  ROWMILL_MESSAGE("start_job", plan, worker, host, socket, network)
};

struct WorkerAddress {
  uint32_t host = 0;
  std::string socket;
  std::string endpoint;  // for other hosts
  ROWMILL_FIELDS(host, socket, endpoint)
};

struct WorkerProgress {
  uint64_t steps = 0;  // splits, and then records, since the start
  engine::Tally::Totals totals;
  ROWMILL_MESSAGE("worker_progress", steps, totals)
};

struct WorkerCrashed {
  std::string place;  // empty if it is not known
  std::string how;
  ROWMILL_MESSAGE("worker_crashed", place, how)
};

struct Mapped {
  engine::Survey survey;
  WorkerAddress address;
  ROWMILL_MESSAGE("mapped", survey, address)
};

struct Shuffle {
  engine::Slicing slicing;
  std::vector<WorkerAddress> workers;  // by number
  ROWMILL_MESSAGE("shuffle", slicing, workers)
};

// A worker's connection to one on another host has ended, or could not be made.
struct LinkBroken {
  uint32_t worker = 0;  // the other
  ROWMILL_MESSAGE("link_broken", worker)
};

// These two come from another host, not from a worker.
struct WorkersLogged {
  std::string_view text;
  ROWMILL_MESSAGE("workers_logged", text)
};

struct HostLost {
  uint64_t node = 0;
  std::string why;
  ROWMILL_MESSAGE("host_lost", node, why)
};

struct Finished {
  std::map<uint32_t, engine::WrittenPart> parts;  // by reducer, or by task
  engine::Tally::Totals totals;
  ROWMILL_MESSAGE("finished", parts, totals)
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

// An encoded message, as if it had been received.
inline wire::Frame frame_of(Buffer bytes) {
  const auto owner = std::make_shared<Buffer>(std::move(bytes));
  return wire::Frame({owner->view(), owner});
}

}  // namespace rowmill::actors
