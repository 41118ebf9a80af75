// What clients and the daemon say to each other. A request names its type and its Reply; the daemon answers
// with that, or with a Failure. docs/protocol.md describes the frames.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/batch.hpp"
#include "kernel/base/model.hpp"

// The name of a message on the wire, and its members.
#define ROWMILL_MESSAGE(name, ...)                       \
  static constexpr std::string_view message_type = name; \
  ROWMILL_FIELDS(__VA_ARGS__)

namespace rowmill::wire {

struct Done {
  ROWMILL_MESSAGE("done")
};

struct Failure {
  ErrorCode code = ErrorCode::failed;
  std::string message;
  ROWMILL_MESSAGE("failure", code, message)
};

// Sent unasked, with id 0, to learn whether a peer is still there. It needs no answer.
struct Probe {
  ROWMILL_MESSAGE("probe")
};

// Sessions

// Opens a session, which owns its scans and jobs and keeps an on-demand daemon running. A daemon that is
// ending answers `unavailable`.
struct Hello {
  using Reply = Done;
  uint64_t client = 0;  // random; with a frame's id it names a request
  ROWMILL_MESSAGE("hello", client)
};

struct Farewell {
  bool ending = false;  // that was an on-demand daemon's last session
  int64_t pid = 0;      // the daemon's
  ROWMILL_MESSAGE("farewell", ending, pid)
};

struct Goodbye {
  using Reply = Farewell;
  ROWMILL_MESSAGE("goodbye")
};

// Tables

struct CreateTable {
  using Reply = Done;
  std::string table;
  Schema schema;
  std::vector<std::string> splits;  // in any order
  ROWMILL_MESSAGE("create", table, schema, splits)
};

struct TableNames {
  std::vector<std::string> tables;  // sorted
  ROWMILL_MESSAGE("tables", tables)
};

struct ListTables {
  using Reply = TableNames;
  ROWMILL_MESSAGE("list")
};

struct RegionInfo {
  uint64_t id = 0;
  KeyRange range;
  uint64_t segments = 0;
  uint64_t segment_bytes = 0;
  uint64_t memtable_bytes = 0;
  // In a cluster, the addresses of nodes. The primary is one of those in sync, and they are replicas.
  std::string primary;
  std::vector<std::string> in_sync;
  std::vector<std::string> replicas;
  ROWMILL_FIELDS(id, range, segments, segment_bytes, memtable_bytes, primary, in_sync, replicas)
};

struct TableInfo {
  std::string table;
  bool enabled = true;
  Schema schema;
  std::vector<RegionInfo> regions;  // in key order
  ROWMILL_MESSAGE("table", table, enabled, schema, regions)
};

struct DescribeTable {
  using Reply = TableInfo;
  std::string table;
  ROWMILL_MESSAGE("describe", table)
};

// Nothing that was gone comes back: a change of versions or TTL first compacts the table, while its writes
// wait.
struct AlterTable {
  using Reply = Done;
  std::string table;
  SchemaChange change;
  ROWMILL_MESSAGE("alter", table, change)
};

// Splits the region that holds `row` there. Without one, splits every region that can be in its middle.
struct SplitTable {
  using Reply = Done;
  std::string table;
  std::optional<std::string> row;
  ROWMILL_MESSAGE("split", table, row)
};

// Repeating it is harmless.
struct SetTableEnabled {
  using Reply = Done;
  std::string table;
  bool enabled = true;
  ROWMILL_MESSAGE("set_enabled", table, enabled)
};

// The table must be disabled.
struct DropTable {
  using Reply = Done;
  std::string table;
  ROWMILL_MESSAGE("drop", table)
};

// Keeps the schema, the regions and whether the table is enabled.
struct TruncateTable {
  using Reply = Done;
  std::string table;
  ROWMILL_MESSAGE("truncate", table)
};

struct FlushTable {
  using Reply = Done;
  std::string table;
  ROWMILL_MESSAGE("flush", table)
};

struct CompactTable {
  using Reply = Done;
  std::string table;
  ROWMILL_MESSAGE("compact", table)
};

// Sent with the id of a flush, compaction or count before its reply, while the work goes on.
struct WorkProgress {
  uint64_t done = 0;
  uint64_t total = 0;
  ROWMILL_MESSAGE("work_progress", done, total)
};

// Rows

// Durable when answered. Each row is atomic; an invalid one refuses the whole request.
struct Mutate {
  using Reply = Done;
  std::string table;
  std::vector<RowMutations> rows;
  // The id that it was first sent with, if it is being sent again by the same client. It then applies once.
  std::optional<uint64_t> retry_of;
  ROWMILL_MESSAGE("mutate", table, rows, retry_of)
};

struct Results {
  std::vector<RowResult> results;        // one for each operation
  std::map<uint32_t, Failure> failures;  // by the operation's index; such an operation has not been applied
  ROWMILL_MESSAGE("results", results, failures)
};

// As Mutate, with conditions, increments and appends. The operations of one region succeed or fail together.
struct Operate {
  using Reply = Results;
  std::string table;
  std::vector<RowOperation> operations;
  std::optional<uint64_t> retry_of;
  ROWMILL_MESSAGE("operate", table, operations, retry_of)
};

struct Page {
  Batch cells;           // see kernel/base/cell_page.hpp; may be empty before the end
  uint64_t scanner = 0;  // for NextPage; 0 after the last page
  uint64_t version = 0;  // in a cluster: of the table, for Scan::version
  ROWMILL_MESSAGE("page", cells, scanner, version)
};

// Reads one snapshot, however slowly its pages are fetched. A get is a scan of KeyRange::only(row).
struct Scan {
  using Reply = Page;
  std::string table;
  ScanSpec scan;
  std::optional<uint64_t> limit;  // rows
  std::vector<std::string> rows;  // if any: just these, in this order, in place of the range
  // Of a scan that goes on after its node was lost: it fails if the table has had a commit since.
  std::optional<uint64_t> version;
  ROWMILL_MESSAGE("scan", table, scan, limit, rows, version)
};

struct NextPage {
  using Reply = Page;
  uint64_t scanner = 0;
  ROWMILL_MESSAGE("next_page", scanner)
};

struct CloseScan {
  using Reply = Done;
  uint64_t scanner = 0;
  ROWMILL_MESSAGE("close_scan", scanner)
};

struct RowCount {
  uint64_t rows = 0;
  ROWMILL_MESSAGE("row_count", rows)
};

struct CountRows {
  using Reply = RowCount;
  std::string table;
  ScanSpec scan;
  ROWMILL_MESSAGE("count", table, scan)
};

// Snapshots and checks. A path is absolute.

struct CreateSnapshot {
  using Reply = Done;
  std::string snapshot;
  std::string table;
  ROWMILL_MESSAGE("create_snapshot", snapshot, table)
};

struct SnapshotInfo {
  std::string snapshot;
  std::string table;
  int64_t taken_at = 0;  // milliseconds since the Unix epoch
  uint64_t bytes = 0;    // of its files, which the table may share
  std::string problem;   // why it cannot be read
  ROWMILL_FIELDS(snapshot, table, taken_at, bytes, problem)
};

struct SnapshotList {
  std::vector<SnapshotInfo> snapshots;  // by name
  ROWMILL_MESSAGE("snapshots", snapshots)
};

struct ListSnapshots {
  using Reply = SnapshotList;
  ROWMILL_MESSAGE("list_snapshots")
};

// Gives the snapshot's table that content and schema again, in one step, and makes the table if it is gone.
struct RestoreSnapshot {
  using Reply = Done;
  std::string snapshot;
  ROWMILL_MESSAGE("restore_snapshot", snapshot)
};

struct CloneSnapshot {
  using Reply = Done;
  std::string snapshot;
  std::string table;  // a new one
  ROWMILL_MESSAGE("clone_snapshot", snapshot, table)
};

struct ExportSnapshot {
  using Reply = Done;
  std::string snapshot;
  std::string path;  // a new folder
  ROWMILL_MESSAGE("export_snapshot", snapshot, path)
};

struct SnapshotName {
  std::string snapshot;
  ROWMILL_MESSAGE("snapshot_name", snapshot)
};

struct ImportSnapshot {
  using Reply = SnapshotName;
  std::string path;
  std::string snapshot;  // empty: the name that it was exported with
  ROWMILL_MESSAGE("import_snapshot", path, snapshot)
};

struct DropSnapshot {
  using Reply = Done;
  std::string snapshot;
  ROWMILL_MESSAGE("drop_snapshot", snapshot)
};

struct Faults {
  std::vector<std::string> faults;  // a line for each damaged file, which it names
  ROWMILL_MESSAGE("faults", faults)
};

// Verifies every checksum of the catalog, the manifest, the log, the segments and the snapshots.
struct CheckStore {
  using Reply = Faults;
  ROWMILL_MESSAGE("check")
};

// Jobs

// A table, or files of one format.
struct Location {
  std::string format;  // "table", or the name of a format plugin
  std::string name;    // the table's name; or a file, folder or glob, absolute or under RunJob::directory
  // If the file is a copy of a stream, in the store's run/spool: that stream's name. The job takes the file.
  std::string stream;
  ROWMILL_FIELDS(format, name, stream)
};

enum class OutputMode : uint8_t {
  fresh = 0,  // the table must be missing or empty
  merge = 1,
  replace = 2,
};

enum class JobState : uint8_t {
  planning = 0,
  mapping = 1,
  reducing = 2,
  committing = 3,
  succeeded = 4,
  failed = 5,
  killed = 6,
};

using Counters = std::map<std::string, int64_t>;

// Sent with the id of a RunJob or WatchJob at once and while the job runs. The last one is the reply: it has
// a state from `succeeded` on.
struct JobStatus {
  uint64_t id = 0;
  std::string job;
  JobState state = JobState::planning;
  std::vector<Location> inputs;
  std::vector<Location> outputs;
  int64_t started_at = 0;  // milliseconds since the Unix epoch
  int64_t elapsed_milliseconds = 0;
  uint64_t done = 0;  // of `total`, within the present state
  uint64_t total = 0;
  Counters counters;
  std::vector<std::string> notes;
  std::string error;
  ROWMILL_MESSAGE("job", id, job, state, inputs, outputs, started_at, elapsed_milliseconds, done, total,
                  counters, notes, error)

  bool ended() const { return state >= JobState::succeeded; }
};

// An import is the bundled job `import`. The job is killed if its session ends first, unless it is detached.
struct RunJob {
  using Reply = JobStatus;
  std::string job;
  std::vector<Location> inputs;
  std::vector<Location> outputs;  // tables, or one folder of the format "text"
  OutputMode mode = OutputMode::fresh;
  bool allow_empty = false;   // an empty result may replace a table that holds data
  bool add_families = false;  // to an output table that lacks them; `replace` always does
  std::string directory;      // the client's working directory
  std::map<std::string, std::string> parameters;
  // header, separator, encoding, skip-bad-lines; a switch has the value "true"
  std::map<std::string, std::string> file_options;
  std::map<std::string, Location> side_files;  // by name; their format is ignored
  ScanSpec scan{.versions = all_versions};     // narrows the job's own
  uint32_t reducers = 0;                       // 0: one per core
  uint32_t workers = 1;
  bool combine = true;
  uint64_t memory_bytes = 0;      // 0: the daemon's setting
  uint32_t timeout_seconds = 60;  // for one record; 0: none
  uint64_t token = 0;             // random; a cluster that gets it again does not run the job twice
  ROWMILL_MESSAGE("run", job, inputs, outputs, mode, allow_empty, add_families, directory, parameters,
                  file_options, side_files, scan, reducers, workers, combine, memory_bytes, timeout_seconds,
                  token)
};

// Lets a job outlive the session that started it.
struct DetachJob {
  using Reply = Done;
  uint64_t id = 0;
  ROWMILL_MESSAGE("detach", id)
};

struct WatchJob {
  using Reply = JobStatus;
  uint64_t id = 0;
  ROWMILL_MESSAGE("watch_job", id)
};

struct JobLog {
  std::string text;  // the last MiB
  ROWMILL_MESSAGE("job_log", text)
};

struct ReadJobLog {
  using Reply = JobLog;
  uint64_t id = 0;
  ROWMILL_MESSAGE("read_job_log", id)
};

// Too late once the job is committing.
struct KillJob {
  using Reply = Done;
  uint64_t id = 0;
  ROWMILL_MESSAGE("kill", id)
};

struct JobList {
  std::vector<JobStatus> jobs;  // oldest first
  ROWMILL_MESSAGE("jobs", jobs)
};

struct ListJobs {
  using Reply = JobList;
  std::optional<uint64_t> id;  // only this one, which must be known
  ROWMILL_MESSAGE("list_jobs", id)
};

struct PluginParameter {
  std::string name;
  std::optional<std::string> fallback;  // nothing if it must be given
  std::string help;
  bool is_side_file = false;
  ROWMILL_FIELDS(name, fallback, help, is_side_file)
};

struct PluginInfo {
  std::string name;  // empty if the file was refused
  std::string kind;  // "job" or "format"
  std::string path;
  std::string problem;  // why it cannot be used
  std::vector<PluginParameter> parameters;
  ROWMILL_FIELDS(name, kind, path, problem, parameters)
};

struct PluginList {
  std::vector<PluginInfo> plugins;
  ROWMILL_MESSAGE("plugins", plugins)
};

struct ListPlugins {
  using Reply = PluginList;
  ROWMILL_MESSAGE("list_plugins")
};

struct NodeStatus {
  std::string version;
  std::string folder;
  int64_t pid = 0;
  bool on_demand = false;
  int64_t uptime_milliseconds = 0;
  uint64_t tables = 0;
  uint64_t regions = 0;
  uint64_t segment_bytes = 0;
  uint64_t memtable_bytes = 0;
  uint64_t running_jobs = 0;
  ROWMILL_MESSAGE("node", version, folder, pid, on_demand, uptime_milliseconds, tables, regions,
                  segment_bytes, memtable_bytes, running_jobs)
};

struct GetStatus {
  using Reply = NodeStatus;
  ROWMILL_MESSAGE("status")
};

}  // namespace rowmill::wire
