// What the log holds. A record is fully resolved, so applying it takes no clock, schema or read.
// docs/formats/log.md has the layout.
#pragma once

#include <rowmill/buffer.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/model.hpp"
#include "storage/cell.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

enum class RecordKind : uint32_t {
  write = 1,          // details: the RowResults, if it has any
  create = 2,         // details: KeyRange
  drop = 3,           // no details
  prepare = 4,        // details: CommitPart
  attach = 5,         // details: CommitPart
  abort = 6,          // details: CommitPart
  split = 7,          // details: Split
  drop_families = 8,  // details: their names
  advance = 9,        // details: Advance
  install = 10,       // details: RegionImage
};

// Stored as it lies in memory.
struct RecordHeader {
  RecordKind kind = RecordKind::write;
  uint32_t epoch = 0;
  RegionId region = 0;
  uint64_t position = 0;  // counts the region's records
  uint64_t client = 0;
  uint64_t request = 0;
  uint64_t sequence = 0;  // the region's last, once the record has been applied
  int64_t timestamp = 0;  // the last default timestamp that the region gave out, likewise
};

struct Record {
  RecordHeader header;
  std::string_view details;  // MessagePack
  std::string_view rows;     // made by append_row
};

// A segment as a layer of a region. It has all that it takes to apply a record without opening the file.
struct SegmentEntry {
  std::string name;
  std::string first_row;
  std::string last_row;
  uint64_t max_sequence = 0;  // as stored
  uint64_t base_sequence = 0;
  int64_t default_timestamp = 0;
  ROWMILL_FIELDS(name, first_row, last_row, max_sequence, base_sequence, default_timestamp)

  bool touches(const KeyRange& range) const { return range.touches(first_row, last_row); }
  bool operator==(const SegmentEntry&) const = default;
};

// What a commit does to one region.
struct CommitPart {
  uint64_t commit = 0;
  std::vector<SegmentEntry> segments;
  bool replace = false;
  ROWMILL_FIELDS(commit, segments, replace)
};

// Takes a replicated region to a version of its table.
struct Advance {
  uint64_t version = 0;
  Schema schema;
  CommitPart attached;  // its commit is 0 if there is none
  ROWMILL_FIELDS(version, schema, attached)
};

struct Split {
  std::string row;  // the first of the upper half
  RegionId lower = 0;
  RegionId upper = 0;
  ROWMILL_FIELDS(row, lower, upper)
};

void append_record(Buffer& records, const Record& record);
// Removes the first record. The result points into `records`.
Record take_record(std::string_view& records);

// There is at least one cell, and their sequences are consecutive.
void append_row(Buffer& rows, std::string_view key, std::span<const Cell> cells);
// Removes the first row, puts its cells in `cells` and returns its key. All point into `rows`.
std::string_view take_row(std::string_view& rows, std::vector<Cell>& cells);

}  // namespace rowmill::storage
