// The records of every change but a write. Each function checks the change against the regions as they are,
// and appends its records; it runs on the log's thread.
#pragma once

#include <rowmill/buffer.hpp>

#include <span>
#include <string>
#include <vector>

#include "storage/region_set.hpp"

namespace rowmill::storage {

// An Attachment whose segments have been opened.
struct OpenAttachment {
  std::vector<RegionId> regions;
  std::vector<SegmentEntry> segments;
  bool replace = false;
};

std::vector<RegionId> record_create(const RegionSet& regions, std::span<const KeyRange> ranges, Buffer& out);
// Skips those that are gone.
void record_drop(const RegionSet& regions, std::span<const RegionId> dropped, Buffer& out);
void record_split(const RegionSet& regions, RegionId region, const std::string& row, Buffer& out);
void record_dropped_families(const RegionSet& regions, RegionId region, const std::vector<std::string>& names,
                             Buffer& out);

void record_prepare(const RegionSet& regions, uint64_t commit, std::span<const OpenAttachment> attachments,
                    Buffer& out);
void record_attach(const RegionSet& regions, uint64_t commit, int64_t now, Buffer& out);
// Nothing if the commit is not prepared.
void record_abort(const RegionSet& regions, uint64_t commit, Buffer& out);

}  // namespace rowmill::storage
