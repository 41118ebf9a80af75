// What a job's supervisor asks of each node on which the job has workers. On one machine there is one host.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "actors/job_messages.hpp"
#include "storage/replication/replica_set.hpp"

namespace rowmill::actors {

// What one host is to hold of a table that the job reads.
struct TableNeed {
  std::string name;
  uint64_t id = 0;
  uint64_t version = 0;
  std::optional<uint32_t> input;  // nothing: the job looks up rows in it
  KeyRange range;
  // The replicas to pin. Nothing: all of `range`, from the catalog, which in a cluster makes a copy.
  std::optional<std::vector<storage::RegionId>> regions;
  std::vector<KeyRange> to_cut;
  ROWMILL_FIELDS(name, id, version, input, range, regions, to_cut)
};

struct TableNeeds {
  uint64_t revision = 0;          // of the view that has those versions
  std::vector<TableNeed> tables;  // the lookups in their order, then the inputs
  uint32_t pieces = 0;            // to cut each input into
  ROWMILL_FIELDS(revision, tables, pieces)
};

// One thread calls. Destroying it ends its workers and drops its snapshots, and unless it has been sealed,
// removes what the workers wrote.
class JobHost {
 public:
  // Takes what a worker says, on any thread, and must not block. Its end comes as a WorkerCrashed.
  using Inbox = std::function<void(uint64_t serial, wire::Frame)>;

  virtual ~JobHost() = default;

  // Pins the tables, and cuts ranges of them into splits.
  virtual std::future<std::vector<engine::Split>> pin(const TableNeeds& needs) = 0;

  // A worker is known by a serial number of the caller's choice.
  virtual void start(uint64_t serial) = 0;
  // Adds what is this host's own, such as snapshots and paths, and gives the worker its share.
  virtual void assign(uint64_t serial, StartJob job) = 0;
  virtual void tell(uint64_t serial, Buffer frame) = 0;
  // What the worker wrote goes with it.
  virtual void end(uint64_t serial) = 0;

  // From now on the workers' files are the commit's to see to.
  virtual void seal() = 0;
  // Call it every second.
  virtual void tick() {}
  // Begins what the destructor waits for.
  virtual void close() = 0;
};

}  // namespace rowmill::actors
