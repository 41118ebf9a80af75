#pragma once

#include <rowmill/error.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel/base/environment.hpp"
#include "kernel/base/model.hpp"
#include "storage/attempt.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

class ReplicaStore;
class StoreState;

struct StoreOptions {
  // For all regions' unflushed rows together. Past it the largest memtables are flushed and writers wait.
  size_t memtable_bytes = size_t{128} << 20;
  // Told of what no caller is waiting to hear: a torn log tail that was dropped, a failed background flush.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  // In a cluster: for the latest records, which other replicas may still need.
  size_t tail_bytes = 0;
};

// As a Completion, with one result for each operation if they succeeded.
using ResultsCompletion = std::function<void(std::optional<Error>, std::vector<RowResult>)>;

// Names one all-or-nothing change of any number of regions. The caller picks it, and never reuses it.
using CommitId = uint64_t;

// What a commit does to some regions.
struct Attachment {
  std::vector<RegionId> regions;
  // Names of finished files in the store's segment folder, oldest first. Each region takes those that
  // touch its range.
  std::vector<std::string> segments;
  bool replace = false;  // drop everything that was written earlier
};

struct RegionPart {
  RegionId region = 0;
  KeyRange range;
};

struct RegionStats {
  uint64_t segments = 0;
  uint64_t segment_bytes = 0;
  uint64_t memtable_bytes = 0;
};

// The regions of one node, with their log, memtables, segments and manifest. It knows nothing of tables.
// Any thread may call. A call with a Completion never waits for the disk and never throws; snapshot(),
// stats(), parts(), regions() and set_schema() never wait for it; the others return once what they did is
// durable.
class Store {
 public:
  // Opens the store in `folder`, or makes it, and replays the log. The caller keeps other processes out.
  Store(Environment& environment, const std::filesystem::path& folder, StoreOptions options);
  // Carries out queued writes, and spends at most about two seconds on leaving a short log and few files.
  // Snapshots may outlive the store.
  ~Store();

  // Includes those that were split and have not been dropped.
  std::vector<RegionId> regions() const;
  std::vector<RegionId> create_regions(std::span<const KeyRange> ranges);
  void drop_regions(std::span<const RegionId> regions);
  // Held in memory only. A region is not compacted, and its flushes drop nothing, until it has one.
  void set_schema(std::span<const RegionId> regions, const Schema& schema);
  // Moves regions that have a schema to another, so that nothing that was gone comes back. If versions or a
  // TTL change, or a dropped family returns, it first compacts them while their writes wait. `publish` makes
  // the new schema durable; if it throws, the old one stays. Attach nothing to the regions meanwhile.
  void change_schema(std::span<const RegionId> regions, const Schema& schema,
                     const std::function<void()>& publish);

  // Makes two regions of one, at `row` or in the middle of its data, without copying any. Throws `conflict`
  // if it is prepared, split already, or has too few rows. The old id goes on standing for both halves in
  // every call, until dropping it ends just that. So the caller records the halves at leisure and then drops
  // the old id; after a restart it puts parts() in place of each id that it knows, and drops all others.
  std::vector<RegionPart> split(RegionId region, const std::optional<std::string>& row = std::nullopt);
  // Where split() would cut. Throws `conflict` if there are too few rows.
  std::string middle_row(RegionId region) const;
  // The region itself or, if it was split, the regions that now hold its rows, in key order.
  std::vector<RegionPart> parts(RegionId region) const;

  // The rows have passed check_mutations and lie in the region. When `done` hears of success they are synced
  // and readable. Writes to one region take effect in the order of the calls. A request that was applied
  // before succeeds again without effect; one too old to tell fails as `uncertain`.
  void write(RegionId region, RequestId request, std::vector<RowMutations> rows, Completion done);
  // The same for operations that have passed check_operation. Each sees all writes before it. If one cannot
  // be carried out, none is. A retry gets the first results.
  void write(RegionId region, RequestId request, std::vector<RowOperation> operations,
             ResultsCompletion done);

  // Of one instant: it holds each commit wholly or not at all. Throws `damaged` if one of the regions has a
  // segment that could not be opened.
  std::vector<RegionSnapshot> snapshot(std::span<const RegionId> regions) const;
  RegionStats stats(RegionId region) const;

  // Puts what has been written so far into segments.
  void flush(RegionId region, Completion done);
  // Flushes, then merges the region into one segment that holds only what can be read.
  void compact(RegionId region, Completion done);

  // Where to write a commit's segments, under names that start with segment_prefix(commit).
  std::filesystem::path segment_folder() const;
  static std::string segment_prefix(CommitId commit);

  // The first half of a commit: opens the segments, syncs their folder and logs the intent. Nothing shows.
  void prepare(CommitId commit, std::span<const Attachment> attachments);
  // The second half: the segments take their place in write order and their default timestamp.
  void attach(CommitId commit);
  // Forgets a commit that was not attached, prepared or not, and removes every file with its prefix.
  void abort(CommitId commit);
  // Prepared, and neither attached nor aborted. After opening, settle these before any write.
  std::vector<CommitId> undecided() const;

  // Verifies every checksum of the manifest, the log and the segments. Returns a line for each bad file.
  std::vector<std::string> check();

  // In a cluster, regions change through this alone.
  ReplicaStore replicas();

 private:
  std::unique_ptr<StoreState> state_;
};

}  // namespace rowmill::storage
