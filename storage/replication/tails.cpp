#include "storage/replication/tails.hpp"

#include "kernel/base/pack.hpp"

namespace rowmill::storage {

namespace {

constexpr size_t stretch_bytes = size_t{1} << 20;

}  // namespace

void Tails::add(std::string_view records) {
  if (most_bytes_ == 0) return;
  std::vector<RegionId> grown;
  {
    const std::lock_guard lock(mutex_);
    while (!records.empty()) {
      const std::string_view before = records;
      const Record record = take_record(records);
      take_in(record, before.substr(0, before.size() - records.size()));
      if (grown.empty() || grown.back() != record.header.region) grown.push_back(record.header.region);
    }
    if (held_bytes_ > most_bytes_) {
      const uint64_t keep_from = added_bytes_ - most_bytes_ / 4 * 3;
      for (auto& [region, tail] : tails_) {
        while (!tail.records.empty() && tail.records.front().added_at < keep_from) drop_first(tail);
      }
    }
  }
  if (listener_) listener_(grown);
}

void Tails::match(std::span<const RegionHead> heads) {
  const std::lock_guard lock(mutex_);
  std::map<RegionId, Tail> matched;
  for (const RegionHead& head : heads) {
    const Stamp last{head.epoch, head.position};
    if (tails_[head.id].end() != last) restart(head.id, last);
    matched.insert(tails_.extract(head.id));
  }
  while (!tails_.empty()) erase(tails_.begin()->first);
  tails_ = std::move(matched);
}

std::optional<Stamp> Tails::end(RegionId region) const {
  const std::lock_guard lock(mutex_);
  const auto tail = tails_.find(region);
  return tail == tails_.end() ? std::nullopt : std::optional(tail->second.end());
}

std::optional<Tails::Stretch> Tails::after(RegionId region, Stamp stamp) const {
  const std::lock_guard lock(mutex_);
  const auto found = tails_.find(region);
  if (found == tails_.end()) return std::nullopt;
  const Tail& tail = found->second;
  if (stamp.position < tail.base.position || stamp.position > tail.end().position) return std::nullopt;
  size_t next = stamp.position - tail.base.position;
  if (stamp != (next == 0 ? tail.base : tail.records[next - 1].stamp)) return std::nullopt;

  Stretch stretch;
  for (bool is_closed = false;
       !is_closed && next < tail.records.size() && stretch.records.size() < stretch_bytes; ++next) {
    const Kept& record = tail.records[next];
    if (record.kind == RecordKind::advance && !stretch.records.empty()) break;
    stretch.records += record.bytes;
    stretch.is_plain &= record.kind == RecordKind::write;
    is_closed = record.kind == RecordKind::advance;
  }
  stretch.reaches_end = next == tail.records.size();
  return stretch;
}

void Tails::release(RegionId region, uint64_t position) {
  const std::lock_guard lock(mutex_);
  const auto found = tails_.find(region);
  if (found == tails_.end()) return;
  Tail& tail = found->second;
  while (!tail.records.empty() && tail.base.position < position) drop_first(tail);
}

// The records that make, cut and drop a region are each node's own, and are never shipped.
void Tails::take_in(const Record& record, std::string_view bytes) {
  const RecordHeader& header = record.header;
  const Stamp stamp{header.epoch, header.position};
  if (header.kind == RecordKind::drop) return erase(header.region);
  if (header.kind == RecordKind::split) {
    const auto halves = from_packed<Split>(record.details);
    for (const RegionId half : {halves.lower, halves.upper}) restart(half, {header.epoch, 0});
    return erase(header.region);
  }
  Tail& tail = tails_[header.region];
  if (header.kind == RecordKind::create || header.kind == RecordKind::install ||
      tail.end().position + 1 != header.position) {
    return restart(header.region, stamp);
  }
  tail.records.push_back({stamp, header.kind, added_bytes_, std::string(bytes)});
  added_bytes_ += bytes.size();
  held_bytes_ += bytes.size();
}

void Tails::erase(RegionId region) {
  restart(region, {});
  tails_.erase(region);
}

void Tails::restart(RegionId region, Stamp base) {
  Tail& tail = tails_[region];
  while (!tail.records.empty()) drop_first(tail);
  tail.base = base;
}

void Tails::drop_first(Tail& tail) {
  tail.base = tail.records.front().stamp;
  held_bytes_ -= tail.records.front().bytes.size();
  tail.records.pop_front();
}

}  // namespace rowmill::storage
