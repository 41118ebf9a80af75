#include "storage/region_changes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernel/base/pack.hpp"

namespace rowmill::storage {
namespace {

// A region that is gone, or was split, still has records to its name.
RegionHead head_of(const RegionSet& regions, RegionId region) {
  const std::optional<Region> found = regions.find(region);
  return found ? found->head : RegionHead{region};
}

}  // namespace

std::vector<RegionId> record_create(const RegionSet& regions, std::span<const KeyRange> ranges, Buffer& out) {
  std::vector<RegionId> ids;
  for (const KeyRange& range : ranges) {
    if (range.empty()) throw Error(ErrorCode::invalid, "a region's first row must come before its end");
    ids.push_back(regions.next_region() + ids.size());
    append_next(out, {ids.back()}, RecordKind::create, range);
  }
  return ids;
}

void record_drop(const RegionSet& regions, std::span<const RegionId> dropped, Buffer& out) {
  const std::vector<RegionId> known = regions.names();
  for (const RegionId region : dropped) {
    if (!std::ranges::binary_search(known, region)) continue;
    append_record(out, {head_of(regions, region).next_record(RecordKind::drop)});
  }
}

void check_split_row(const KeyRange& range, const std::string& row) {
  if (!range.contains(row))
    throw Error(ErrorCode::invalid, fmt::format("row {} lies outside it", quote(row)));
  if (row == range.start)
    throw Error(ErrorCode::conflict, fmt::format("it starts at row {} already", quote(row)));
}

void record_split(const RegionSet& regions, RegionId region, const std::string& row, Buffer& out) {
  const std::vector<RegionHead> heads = regions.heads(region);
  if (heads.empty() || heads[0].id != region) throw Error(ErrorCode::conflict, "it has been split already");
  if (regions.is_prepared(region)) throw Error(ErrorCode::conflict, "a commit to it is under way; try again");
  check_split_row(heads[0].range, row);
  append_next(out, heads[0], RecordKind::split, Split{row, regions.next_region(), regions.next_region() + 1});
}

void record_dropped_families(const RegionSet& regions, RegionId region, const std::vector<std::string>& names,
                             Buffer& out) {
  for (const RegionHead& head : regions.heads(region))
    append_next(out, head, RecordKind::drop_families, names);
}

void record_prepare(const RegionSet& regions, uint64_t commit, std::span<const OpenAttachment> attachments,
                    Buffer& out) {
  if (regions.prepared(commit)) {
    throw Error(ErrorCode::conflict, fmt::format("commit {} is prepared already", commit));
  }
  std::map<RegionId, CommitPart> parts;
  for (const OpenAttachment& attachment : attachments) {
    for (const RegionId region : attachment.regions) {
      for (const RegionHead& head : regions.heads(region)) {
        CommitPart& part = parts[head.id];
        if (attachment.replace) part = {.replace = true};
        std::ranges::copy_if(attachment.segments, std::back_inserter(part.segments),
                             [&](const SegmentEntry& segment) { return segment.touches(head.range); });
      }
    }
  }
  // A commit that changes no region is prepared in the name of none.
  if (parts.empty()) parts[0] = {};
  for (auto& [region, part] : parts) {
    part.commit = commit;
    append_next(out, head_of(regions, region), RecordKind::prepare, part);
  }
}

void place_in_write_order(CommitPart& part, RegionHead& head, int64_t timestamp) {
  head.timestamp = timestamp;
  for (SegmentEntry& segment : part.segments) {
    segment.default_timestamp = timestamp;
    segment.base_sequence = head.sequence + 1;
    head.sequence = segment.base_sequence + segment.max_sequence;
  }
}

void record_attach(const RegionSet& regions, uint64_t commit, int64_t now, Buffer& out) {
  std::optional<std::map<RegionId, CommitPart>> parts = regions.prepared(commit);
  if (!parts) throw Error(ErrorCode::not_found, fmt::format("commit {} is not prepared", commit));
  int64_t timestamp = now;
  for (const auto& [region, part] : *parts)
    timestamp = std::max(timestamp, head_of(regions, region).timestamp);
  for (auto& [region, part] : *parts) {
    RegionHead head = head_of(regions, region);
    place_in_write_order(part, head, timestamp);
    append_next(out, head, RecordKind::attach, part);
  }
}

void record_abort(const RegionSet& regions, uint64_t commit, Buffer& out) {
  const std::optional<std::map<RegionId, CommitPart>> parts = regions.prepared(commit);
  if (!parts) return;
  for (const auto& [region, part] : *parts) {
    append_next(out, head_of(regions, region), RecordKind::abort, CommitPart{commit});
  }
}

}  // namespace rowmill::storage
