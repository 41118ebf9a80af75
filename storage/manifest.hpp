// A checkpoint of the store: with the log from `log_start` on, it gives the present state.
// docs/formats/manifest.md describes it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "storage/log/log_file.hpp"
#include "storage/log/record.hpp"
#include "storage/request_history.hpp"

namespace rowmill::storage {

// A region's identity, and the counters that its next record goes on from.
struct RegionHead {
  RegionId id = 0;
  KeyRange range;
  uint32_t epoch = 1;
  uint64_t position = 0;
  uint64_t sequence = 0;
  int64_t timestamp = 0;
  ROWMILL_FIELDS(id, range, epoch, position, sequence, timestamp)

  uint32_t term = 0;  // not stored: the least epoch of the records that this node makes

  // Counts a record, and returns its header.
  RecordHeader next_record(RecordKind kind) {
    epoch = std::max(epoch, term);
    return {kind, epoch, id, ++position, 0, 0, sequence, timestamp};
  }
};

struct ManifestRegion {
  RegionHead head;
  std::vector<SegmentEntry> segments;  // its layers up to the first memtable
  LogOffset replay_from = 0;           // the writes and attaches from here on are not in `segments`
  std::vector<std::string> dropped_families;
  RequestHistory requests;
  uint64_t version = 0;          // in a cluster: of its table
  std::optional<Schema> schema;  // of that version
  ROWMILL_FIELDS(head, segments, replay_from, dropped_families, requests, version, schema)
};

// All of a region, for another node. Its files travel apart.
struct RegionImage {
  ManifestRegion region;
  std::vector<CommitPart> prepared;
  ROWMILL_FIELDS(region, prepared)
};

// A region that was split. Calls and records that name it reach its parts.
struct SplitRegion {
  std::vector<RegionId> parts;  // in key order
  LogOffset split_at = 0;
  bool dropped = false;  // kept only for the records in the log
  ROWMILL_FIELDS(parts, split_at, dropped)
};

struct Manifest {
  LogOffset log_start = 0;  // the least replay_from
  LogOffset log_end = 0;    // all but the regions' segments is as it was here
  RegionId next_region = 1;
  std::vector<ManifestRegion> regions;
  std::map<RegionId, SplitRegion> splits;
  std::map<uint64_t, std::map<RegionId, CommitPart>> undecided;  // by commit
  ROWMILL_FIELDS(log_start, log_end, next_region, regions, splits, undecided)
};

// Throws `damaged`, naming the file.
Manifest read_manifest(Environment& environment, const std::filesystem::path& path);
void write_manifest(Environment& environment, const std::filesystem::path& path, const Manifest& manifest);

}  // namespace rowmill::storage
