#include "storage/region_set.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "storage/memtable.hpp"

namespace rowmill::storage {

RegionSet::RegionSet(Manifest manifest, SegmentFiles& files)
    : files_(files),
      splits_(std::move(manifest.splits)),
      next_region_(manifest.next_region),
      log_end_(manifest.log_end) {
  for (ManifestRegion& saved : manifest.regions) load(std::move(saved));
  for (auto& [commit, parts] : manifest.undecided) {
    for (auto& [region, part] : parts) prepare(region, std::move(part));
  }
}

void RegionSet::load(ManifestRegion saved) {
  Entry& entry = entries_[saved.head.id];
  entry.region.head = std::move(saved.head);
  entry.region.dropped_families = std::move(saved.dropped_families);
  entry.region.version = saved.version;
  if (saved.schema) entry.region.schema = std::make_shared<const Schema>(std::move(*saved.schema));
  entry.replay_from = saved.replay_from;
  entry.requests = std::move(saved.requests);
  for (const SegmentEntry& segment : saved.segments) {
    entry.region.layers.push_back({.entry = segment, .file = files_.adopt(segment.name)});
  }
}

void RegionSet::require(RegionId region) const {
  const auto split = splits_.find(region);
  if (split == splits_.end() ? !entries_.contains(region) : split->second.dropped) {
    throw Error(ErrorCode::not_found, fmt::format("no region {}", region));
  }
}

void RegionSet::recount(Entry& entry) {
  const uint64_t bytes = entry.region.memtable_bytes();
  memtable_bytes_ += bytes - std::exchange(entry.memtable_bytes, bytes);
}

std::optional<std::string_view> RegionSet::recall(RegionId part, const RequestId& request) const {
  const Entry& entry = entries_.at(part);
  return entry.requests.recall(request, entry.region.head.timestamp);
}

std::vector<RegionId> RegionSet::names() const {
  const std::lock_guard lock(mutex_);
  std::vector<RegionId> ids;
  ids.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) ids.push_back(id);
  for (const auto& [id, split] : splits_) {
    if (!split.dropped) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

RegionId RegionSet::next_region() const {
  const std::lock_guard lock(mutex_);
  return next_region_;
}

std::vector<RegionHead> RegionSet::heads(RegionId region) const {
  const std::lock_guard lock(mutex_);
  require(region);
  std::vector<RegionHead> result;
  for_each_part(*this, region, [&](const Entry& entry) { result.push_back(entry.region.head); });
  return result;
}

std::vector<Region> RegionSet::views(std::span<const RegionId> regions) const {
  const std::lock_guard lock(mutex_);
  std::vector<Region> result;
  for (const RegionId region : regions) {
    require(region);
    for_each_part(*this, region, [&](const Entry& entry) { result.push_back(entry.region); });
  }
  return result;
}

std::vector<RegionSnapshot> RegionSet::snapshot(std::span<const RegionId> regions) const {
  const std::lock_guard lock(mutex_);
  std::vector<RegionSnapshot> result;
  for (const RegionId region : regions) {
    require(region);
    for_each_part(*this, region,
                  [&](const Entry& entry) { result.push_back(entry.region.snapshot(entry.region.layers)); });
  }
  return result;
}

std::vector<Region> RegionSet::freeze(RegionId region) {
  const std::lock_guard applying(applying_);
  const std::lock_guard lock(mutex_);
  std::vector<Region> result;
  for_each_part(*this, region, [&](Entry& entry) {
    entry.writable = false;
    result.push_back(entry.region);
  });
  return result;
}

std::optional<Region> RegionSet::find(RegionId part) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(part);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.region);
}

std::optional<RegionSet::Standing> RegionSet::standing(RegionId part) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(part);
  if (found == entries_.end()) return std::nullopt;
  const Region& region = found->second.region;
  Standing result{region.head.epoch, region.head.position, region.version, region.schema};
  result.is_damaged = std::ranges::any_of(
      region.layers, [](const StoredLayer& layer) { return layer.file && layer.file->damage; });
  for (const auto& [commit, parts] : undecided_) {
    if (parts.contains(part)) result.prepared.push_back(commit);
  }
  return result;
}

std::vector<RegionHead> RegionSet::all_heads() const {
  const std::lock_guard lock(mutex_);
  std::vector<RegionHead> result;
  result.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) result.push_back(entry.region.head);
  return result;
}

RegionSet::Frozen RegionSet::freeze_whole(RegionId part) {
  const std::lock_guard applying(applying_);
  const std::lock_guard lock(mutex_);
  require(part);
  Entry& entry = entries_.at(part);
  entry.writable = false;
  Frozen frozen{entry.region, entry.requests};
  for (const auto& [commit, parts] : undecided_) {
    const auto own = parts.find(part);
    if (own == parts.end()) continue;
    for (const SegmentEntry& segment : frozen.prepared.emplace_back(own->second).segments)
      frozen.prepared_files.push_back({segment, files_.adopt(segment.name)});
  }
  return frozen;
}

void RegionSet::set_term(RegionId part, uint32_t term) {
  const std::lock_guard lock(mutex_);
  for_each_part(*this, part, [&](Entry& entry) { entry.region.head.term = term; });
}

void RegionSet::set_schema(std::span<const RegionId> regions, const Schema& schema) {
  const auto shared = std::make_shared<const Schema>(schema);
  const std::lock_guard lock(mutex_);
  for (const RegionId region : regions) require(region);
  for (const RegionId region : regions) {
    for_each_part(*this, region, [&](Entry& entry) { entry.region.schema = shared; });
  }
}

std::vector<uint64_t> RegionSet::undecided() const {
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> commits;
  commits.reserve(undecided_.size());
  for (const auto& [commit, parts] : undecided_) commits.push_back(commit);
  return commits;
}

std::optional<std::map<RegionId, CommitPart>> RegionSet::prepared(uint64_t commit) const {
  const std::lock_guard lock(mutex_);
  const auto found = undecided_.find(commit);
  return found == undecided_.end() ? std::nullopt : std::optional(found->second);
}

CommitPart RegionSet::prepared(uint64_t commit, RegionId part) const {
  const std::lock_guard lock(mutex_);
  const auto found = undecided_.find(commit);
  return found != undecided_.end() && found->second.contains(part) ? found->second.at(part) : CommitPart();
}

bool RegionSet::is_prepared(RegionId part) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(undecided_, [&](const auto& commit) { return commit.second.contains(part); });
}

std::vector<RegionSet::Backlog> RegionSet::backlogs() const {
  const std::lock_guard lock(mutex_);
  std::vector<Backlog> result;
  for (const auto& [id, entry] : entries_) {
    const std::vector<StoredLayer>& layers = entry.region.layers;
    if (const size_t first = entry.region.flushed().size(); first < layers.size()) {
      const bool slow_to_read = std::ranges::any_of(layers, [](const StoredLayer& layer) {
        return layer.memtable && layer.memtable->is_slow_to_read();
      });
      result.push_back(
          {id, entry.memtable_bytes, layers[first].logged_at, layers.size() - first, slow_to_read});
    }
  }
  return result;
}

bool RegionSet::rewrite(RegionId part, std::span<const StoredLayer> sources,
                        const std::optional<StoredLayer>& result) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(part);
  if (found == entries_.end()) return false;
  std::vector<StoredLayer>& layers = found->second.region.layers;
  const auto place = std::ranges::search(layers, sources);
  if (place.empty()) return false;
  Files& retired = rewritten_.emplace_back();
  for (const StoredLayer& source : sources) retired.push_back(source.file);
  const auto after = layers.erase(place.begin(), place.end());
  if (result) layers.insert(after, *result);
  recount(found->second);
  return true;
}

bool RegionSet::has_unsaved_rewrites() const {
  const std::lock_guard lock(mutex_);
  return !rewritten_.empty();
}

RegionSet::Capture RegionSet::capture() {
  const std::lock_guard applying(applying_);
  Lock lock(mutex_);
  Manifest manifest{
      .log_start = log_end_, .log_end = log_end_, .next_region = next_region_, .undecided = undecided_};
  for (const auto& [id, entry] : entries_) {
    const Region& region = entry.region;
    ManifestRegion& saved = manifest.regions.emplace_back();
    saved.head = region.head;
    saved.dropped_families = region.dropped_families;
    saved.version = region.version;
    if (region.version != 0) saved.schema = *region.schema;
    for (const StoredLayer& layer : region.flushed()) saved.segments.push_back(layer.entry);
    const size_t flushed = saved.segments.size();
    saved.replay_from = flushed < region.layers.size() ? region.layers[flushed].logged_at : manifest.log_end;
    manifest.log_start = std::min(manifest.log_start, saved.replay_from);
  }
  std::erase_if(splits_, [&](const auto& named) {
    return named.second.dropped && named.second.split_at < manifest.log_start;
  });
  manifest.splits = splits_;
  const size_t rewrites = rewritten_.size();
  lock.unlock();
  for (ManifestRegion& saved : manifest.regions) saved.requests = entries_.at(saved.head.id).requests;
  return {std::move(manifest), rewrites};
}

void RegionSet::saved(const Capture& capture) {
  const std::lock_guard lock(mutex_);
  rewritten_.erase(rewritten_.begin(), rewritten_.begin() + static_cast<ptrdiff_t>(capture.rewrites));
}

}  // namespace rowmill::storage
