// The calls of a JobHost on their way to another node, and what its workers say on the way back. A run of a
// job is known by its commit.
#pragma once

#include "actors/daemon/job_files.hpp"
#include "actors/daemon/job_host.hpp"

namespace rowmill::actors {

struct OpenHost {
  using Reply = wire::Done;
  uint64_t commit = 0;
  uint64_t job = 0;
  uint64_t revision = 0;  // of a view in which the job's record names that commit
  FileTicket files;
  ROWMILL_MESSAGE("open_host", commit, job, revision, files)
};

struct TablesCut {
  std::vector<engine::Split> splits;
  ROWMILL_MESSAGE("tables_cut", splits)
};

struct PinTables {
  using Reply = TablesCut;
  uint64_t commit = 0;
  TableNeeds needs;
  ROWMILL_MESSAGE("pin_tables", commit, needs)
};

struct StartWorker {
  using Reply = wire::Done;
  uint64_t commit = 0;
  uint64_t serial = 0;
  ROWMILL_MESSAGE("start_worker", commit, serial)
};

struct AssignWorker {
  using Reply = wire::Done;
  uint64_t commit = 0;
  uint64_t serial = 0;
  StartJob job;
  ROWMILL_MESSAGE("assign_worker", commit, serial, job)
};

struct TellWorker {
  using Reply = wire::Done;
  uint64_t commit = 0;
  uint64_t serial = 0;
  std::string frame;
  ROWMILL_MESSAGE("tell_worker", commit, serial, frame)
};

struct EndWorker {
  using Reply = wire::Done;
  uint64_t commit = 0;
  uint64_t serial = 0;
  ROWMILL_MESSAGE("end_worker", commit, serial)
};

struct SealHost {
  using Reply = wire::Done;
  uint64_t commit = 0;
  ROWMILL_MESSAGE("seal_host", commit)
};

// It fails if the host has given the run up.
struct CheckHost {
  using Reply = wire::Done;
  uint64_t commit = 0;
  ROWMILL_MESSAGE("check_host", commit)
};

struct CloseHost {
  using Reply = wire::Done;
  uint64_t commit = 0;
  ROWMILL_MESSAGE("close_host", commit)
};

struct HostReport {
  using Reply = wire::Done;
  uint64_t commit = 0;
  uint64_t serial = 0;
  std::string_view frame;
  ROWMILL_MESSAGE("host_report", commit, serial, frame)
};

}  // namespace rowmill::actors
