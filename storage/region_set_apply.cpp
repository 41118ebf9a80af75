// What each kind of record does to the regions.
#include <fmt/format.h>

#include <algorithm>

#include "kernel/base/pack.hpp"
#include "storage/memtable.hpp"
#include "storage/region_set.hpp"

namespace rowmill::storage {

void RegionSet::apply(LogOffset offset, std::string_view records) {
  const std::lock_guard applying(applying_);
  Lock lock(mutex_);
  // During replay, the manifest has taken in all but the layers of the groups before its end.
  const bool is_new = offset >= log_end_;
  const LogOffset end = offset + sizeof(GroupHeader) + records.size();
  while (!records.empty()) {
    const Record record = take_record(records);
    const RecordHeader& header = record.header;
    for_each_part(*this, header.region, [&](Entry& entry) {
      if (offset >= entry.replay_from) apply_to_layers(entry, offset, record, lock);
      if (!is_new) return;
      RegionHead& head = entry.region.head;
      if (head.id == header.region) head.position = header.position;
      head.epoch = std::max(head.epoch, header.epoch);
      head.sequence = std::max(head.sequence, header.sequence);
      head.timestamp = std::max(head.timestamp, header.timestamp);
      if (header.client != 0)
        entry.requests.remember(header.client, header.request, record.details, head.timestamp);
    });
    if (is_new) apply_to_state(offset, record);
  }
  if (is_new) log_end_ = end;
}

void RegionSet::apply_to_layers(Entry& entry, LogOffset offset, const Record& record, Lock& lock) {
  if (record.header.kind == RecordKind::write) write(entry, offset, record.rows, lock);
  if (record.header.kind == RecordKind::attach) attach(entry, from_packed<CommitPart>(record.details));
  if (record.header.kind == RecordKind::advance) attach(entry, from_packed<Advance>(record.details).attached);
  recount(entry);
}

void RegionSet::write(Entry& entry, LogOffset offset, std::string_view rows, Lock& lock) {
  Region& region = entry.region;
  const auto memtable = entry.writable ? region.layers.back().memtable : std::make_shared<Memtable>();
  // Snapshots leave the new cells out until the region's sequence has moved.
  lock.unlock();
  bool added = false;
  while (!rows.empty()) {
    const std::string_view key = take_row(rows, cells_);
    // A record from before a split has the rows of both halves.
    if (!region.head.range.contains(key)) continue;
    memtable->add(key, cells_);
    added = true;
  }
  if (memtable->is_slow_to_read()) slow_reads_ = true;
  lock.lock();
  if (added && !entry.writable) {
    region.layers.push_back({.memtable = memtable, .logged_at = offset});
    entry.writable = true;
  }
}

void RegionSet::attach(Entry& entry, const CommitPart& part) {
  if (part.replace) {
    entry.region.layers.clear();
    entry.writable = false;
  }
  for (const SegmentEntry& segment : part.segments) {
    if (!segment.touches(entry.region.head.range)) continue;
    entry.region.layers.push_back({.entry = segment, .file = files_.adopt(segment.name)});
    entry.writable = false;
  }
}

// A store that has joined a cluster may get an id again that it had split and dropped before.
void RegionSet::apply_to_state(LogOffset offset, const Record& record) {
  const RegionId id = record.header.region;
  switch (record.header.kind) {
    case RecordKind::write:
      return;
    case RecordKind::create:
      splits_.erase(id);
      entries_[id].region.head = {id, from_packed<KeyRange>(record.details), record.header.epoch,
                                  record.header.position};
      next_region_ = std::max(next_region_, id + 1);
      return;
    case RecordKind::drop:
      return drop(id);
    case RecordKind::prepare:
      return prepare(id, from_packed<CommitPart>(record.details));
    case RecordKind::attach:
    case RecordKind::abort:
      return decide(id, from_packed<CommitPart>(record.details).commit);
    case RecordKind::split:
      return split(id, offset, from_packed<Split>(record.details));
    case RecordKind::drop_families:
      return for_each_part(*this, id, [&](Entry& entry) {
        entry.region.note_dropped(from_packed<std::vector<std::string>>(record.details));
      });
    case RecordKind::advance:
      return advance(id, from_packed<Advance>(record.details));
    case RecordKind::install:
      return install(offset, from_packed<RegionImage>(record.details));
  }
  throw Error(ErrorCode::damaged,
              fmt::format("damaged: no record is of kind {}", static_cast<uint32_t>(record.header.kind)));
}

void RegionSet::prepare(RegionId region, CommitPart part) {
  for (const SegmentEntry& segment : part.segments) {
    undecided_files_[part.commit].push_back(files_.adopt(segment.name));
  }
  std::map<RegionId, CommitPart>& parts = undecided_[part.commit];
  parts[region] = std::move(part);
}

void RegionSet::decide(RegionId region, uint64_t commit) {
  std::map<RegionId, CommitPart>& parts = undecided_[commit];
  parts.erase(region);
  if (!parts.empty()) return;
  undecided_.erase(commit);
  undecided_files_.erase(commit);
}

void RegionSet::advance(RegionId region, Advance step) {
  Region& target = entries_.at(region).region;
  target.note_dropped(target.families_missing_from(step.schema));
  target.version = step.version;
  target.schema = std::make_shared<const Schema>(std::move(step.schema));
  if (step.attached.commit != 0) decide(region, step.attached.commit);
}

void RegionSet::install(LogOffset offset, RegionImage image) {
  const RegionId id = image.region.head.id;
  drop(id);
  splits_.erase(id);
  image.region.replay_from = offset;
  load(std::move(image.region));
  for (CommitPart& part : image.prepared) prepare(id, std::move(part));
  next_region_ = std::max(next_region_, id + 1);
}

void RegionSet::drop(RegionId region) {
  for (auto next = undecided_.begin(); next != undecided_.end();) decide(region, (next++)->first);
  if (const auto split = splits_.find(region); split != splits_.end()) split->second.dropped = true;
  if (const auto dropped = entries_.extract(region)) memtable_bytes_ -= dropped.mapped().memtable_bytes;
}

void RegionSet::split(RegionId region, LogOffset offset, const Split& halves) {
  Entry whole = entries_.at(region);
  drop(region);
  whole.writable = false;
  whole.memtable_bytes = 0;
  const KeyRange& range = whole.region.head.range;
  for (const auto& [id, half] : {std::pair(halves.lower, KeyRange{range.start, halves.row}),
                                 std::pair(halves.upper, KeyRange{halves.row, range.stop})}) {
    splits_.erase(id);
    Entry& entry = entries_[id] = whole;
    RegionHead& head = entry.region.head;
    head.id = id;
    head.range = half;
    head.position = 0;
    std::erase_if(entry.region.layers,
                  [&](const StoredLayer& layer) { return layer.file && !layer.entry.touches(head.range); });
    recount(entry);
    next_region_ = std::max(next_region_, id + 1);
  }
  splits_[region] = {.parts = {region}, .split_at = offset};
  for (auto& [id, earlier] : splits_) {
    const auto place = std::ranges::find(earlier.parts, region);
    if (place == earlier.parts.end()) continue;
    *place = halves.upper;
    earlier.parts.insert(place, halves.lower);
  }
}

}  // namespace rowmill::storage
