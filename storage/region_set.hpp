#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "storage/region.hpp"

namespace rowmill::storage {

// The regions in memory: a state machine that starts from a manifest and applies the log's records, the same
// way during replay as when they are new. Any thread may call, and nothing here waits for the disk.
// An unknown region throws not_found.
class RegionSet {
 public:
  // What a region has not flushed.
  struct Backlog {
    RegionId region = 0;
    uint64_t bytes = 0;
    LogOffset since = 0;
    size_t layers = 0;  // from its first memtable on
    bool slow_to_read = false;
  };

  // A manifest, and how many rewrites it takes in.
  struct Capture {
    Manifest manifest;
    size_t rewrites = 0;
  };

  // What replication needs to know of a region.
  struct Standing {
    uint32_t epoch = 0;
    uint64_t position = 0;
    uint64_t version = 0;
    std::shared_ptr<const Schema> schema;
    std::vector<uint64_t> prepared;
    bool is_damaged = false;  // one of its segments could not be opened
  };
  // All of a region at one instant. Its memtables take no more writes.
  struct Frozen {
    Region region;
    RequestHistory requests;
    std::vector<CommitPart> prepared;
    std::vector<StoredLayer> prepared_files;
  };

  RegionSet(Manifest manifest, SegmentFiles& files);

  // Applies one group, on one thread at a time. Readers see each write, and any other group, all at once.
  void apply(LogOffset offset, std::string_view records);
  // Only for the thread that applies. See RequestHistory::recall.
  std::optional<std::string_view> recall(RegionId part, const RequestId& request) const;

  // Includes those that were split.
  std::vector<RegionId> names() const;
  RegionId next_region() const;

  // Each of these has an element for each part of the regions.
  std::vector<RegionHead> heads(RegionId region) const;
  std::vector<Region> views(std::span<const RegionId> regions) const;
  std::vector<RegionSnapshot> snapshot(std::span<const RegionId> regions) const;
  // Later writes go to new memtables. A region that is gone has no parts.
  std::vector<Region> freeze(RegionId region);

  // Nothing if it has been dropped or split.
  std::optional<Region> find(RegionId part) const;
  std::optional<Standing> standing(RegionId part) const;
  std::vector<RegionHead> all_heads() const;
  Frozen freeze_whole(RegionId part);
  void set_term(RegionId part, uint32_t term);

  void set_schema(std::span<const RegionId> regions, const Schema& schema);

  std::vector<uint64_t> undecided() const;
  // By region; nothing if the commit is not prepared.
  std::optional<std::map<RegionId, CommitPart>> prepared(uint64_t commit) const;
  // Its commit is 0 if the region has not prepared that one.
  CommitPart prepared(uint64_t commit, RegionId part) const;
  bool is_prepared(RegionId part) const;

  uint64_t memtable_bytes() const { return memtable_bytes_; }
  LogOffset log_end() const { return log_end_; }
  std::vector<Backlog> backlogs() const;
  // Whether, since the last call, a write has gone to a memtable that is slow to read.
  bool take_slow_reads() { return slow_reads_.exchange(false); }

  // Puts the result of a flush or compaction in place of its sources. Returns false if they have gone.
  bool rewrite(RegionId part, std::span<const StoredLayer> sources, const std::optional<StoredLayer>& result);
  bool has_unsaved_rewrites() const;
  Capture capture();
  // The capture is durable, so the sources of its rewrites can go.
  void saved(const Capture& capture);

 private:
  using Files = std::vector<std::shared_ptr<const SegmentFile>>;
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    Region region;
    bool writable = false;  // the last layer is a memtable that takes writes
    uint64_t memtable_bytes = 0;
    LogOffset replay_from = 0;
    RequestHistory requests;  // guarded by applying_
  };

  template <class Self, class Visit>
  static void for_each_part(Self& self, RegionId region, Visit visit);
  void require(RegionId region) const;
  void load(ManifestRegion saved);
  void recount(Entry& entry);

  void apply_to_layers(Entry& entry, LogOffset offset, const Record& record, Lock& lock);
  void write(Entry& entry, LogOffset offset, std::string_view rows, Lock& lock);
  void attach(Entry& entry, const CommitPart& part);
  void apply_to_state(LogOffset offset, const Record& record);
  void prepare(RegionId region, CommitPart part);
  void decide(RegionId region, uint64_t commit);
  void advance(RegionId region, Advance step);
  void install(LogOffset offset, RegionImage image);
  void drop(RegionId region);
  void split(RegionId region, LogOffset offset, const Split& halves);

  SegmentFiles& files_;
  std::mutex applying_;  // held for a whole group, and taken before mutex_
  std::vector<Cell> cells_;

  mutable std::mutex mutex_;  // held briefly
  std::map<RegionId, Entry> entries_;
  std::map<RegionId, SplitRegion> splits_;
  RegionId next_region_;
  std::map<uint64_t, std::map<RegionId, CommitPart>> undecided_;
  std::map<uint64_t, Files> undecided_files_;
  std::vector<Files> rewritten_;  // sources that the durable manifest or its log may still need
  std::atomic<uint64_t> memtable_bytes_ = 0;
  std::atomic<bool> slow_reads_ = false;
  std::atomic<LogOffset> log_end_;
};

template <class Self, class Visit>
void RegionSet::for_each_part(Self& self, RegionId region, Visit visit) {
  const auto split = self.splits_.find(region);
  for (const RegionId part : split == self.splits_.end() ? std::span<const RegionId>(&region, 1)
                                                         : std::span<const RegionId>(split->second.parts)) {
    if (const auto found = self.entries_.find(part); found != self.entries_.end()) visit(found->second);
  }
}

}  // namespace rowmill::storage
