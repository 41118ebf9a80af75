// The records of every change but a write. Each function checks the change against the regions as they are,
// and appends its records; it runs on the log's thread.
#pragma once

#include <rowmill/buffer.hpp>

#include <span>
#include <string>
#include <vector>

#include "kernel/base/pack.hpp"
#include "storage/region_set.hpp"

namespace rowmill::storage {

// An Attachment whose segments have been opened.
struct OpenAttachment {
  std::vector<RegionId> regions;
  std::vector<SegmentEntry> segments;
  bool replace = false;
};

// Appends the record that follows `head`.
template <class Details>
void append_next(Buffer& out, RegionHead head, RecordKind kind, const Details& details) {
  append_record(out, {head.next_record(kind), to_packed(details).view()});
}

std::vector<RegionId> record_create(const RegionSet& regions, std::span<const KeyRange> ranges, Buffer& out);
// Skips those that are gone.
void record_drop(const RegionSet& regions, std::span<const RegionId> dropped, Buffer& out);
// Throws unless a region with that range can be split there.
void check_split_row(const KeyRange& range, const std::string& row);
void record_split(const RegionSet& regions, RegionId region, const std::string& row, Buffer& out);
void record_dropped_families(const RegionSet& regions, RegionId region, const std::vector<std::string>& names,
                             Buffer& out);

void record_prepare(const RegionSet& regions, uint64_t commit, std::span<const OpenAttachment> attachments,
                    Buffer& out);
// Gives the segments their sequences and their default timestamp, and counts both in `head`.
void place_in_write_order(CommitPart& part, RegionHead& head, int64_t timestamp);
void record_attach(const RegionSet& regions, uint64_t commit, int64_t now, Buffer& out);
// Nothing if the commit is not prepared.
void record_abort(const RegionSet& regions, uint64_t commit, Buffer& out);

}  // namespace rowmill::storage
