#include "storage/region.hpp"

#include <algorithm>

#include "storage/attempt.hpp"
#include "storage/memtable.hpp"
#include "storage/segment/segment.hpp"

namespace rowmill::storage {
namespace {

// A block that the range cuts counts by its share of rows or, if it is damaged, whole.
uint64_t bytes_within(const Segment& segment, const KeyRange& range) {
  if (range.contains(segment.first_row()) && range.contains(segment.last_row())) return segment.file_bytes();
  const std::span<const BlockInfo> blocks = segment.blocks_in(range);
  if (blocks.empty()) return 0;
  uint64_t bytes = blocks.back().offset + blocks.back().size - blocks.front().offset;
  const auto leave_out_rest_of = [&](const BlockInfo& block) {
    attempt([&] {
      const auto [begin, end] = segment.rows_in(block, range);
      bytes -= uint64_t{block.size} * (block.rows - (end - begin)) / block.rows;
    });
  };
  leave_out_rest_of(blocks.front());
  if (blocks.size() > 1) leave_out_rest_of(blocks.back());
  return bytes;
}

}  // namespace

StoredLayer StoredLayer::open(SegmentFiles& files, const std::string& name) {
  const std::shared_ptr<const SegmentFile> file = files.open(name);
  if (file->damage) throw Error(*file->damage);
  const Segment& segment = *file->segment;
  return {.entry = {name, std::string(segment.first_row()), std::string(segment.last_row()),
                    segment.max_sequence()},
          .file = file};
}

bool Region::could_revive(const Schema& next) const {
  return schema && std::ranges::any_of(next.families, [&](const Family& family) {
           const Family* old = schema->find(family.name);
           if (old == nullptr) return std::ranges::count(dropped_families, family.name) > 0;
           return old->versions != family.versions || old->min_versions != family.min_versions ||
                  old->ttl_seconds != family.ttl_seconds;
         });
}

std::vector<std::string> Region::families_missing_from(const Schema& next) const {
  std::vector<std::string> names;
  if (!schema) return names;
  for (const Family& family : schema->families) {
    if (next.find(family.name) == nullptr) names.push_back(family.name);
  }
  return names;
}

void Region::note_dropped(std::vector<std::string> families) {
  for (std::string& name : families) {
    if (std::ranges::count(dropped_families, name) == 0) dropped_families.push_back(std::move(name));
  }
}

std::span<const StoredLayer> Region::flushed() const {
  return {layers.begin(), std::ranges::find_if(layers, [](const StoredLayer& layer) { return !layer.file; })};
}

RegionSnapshot Region::snapshot(std::span<const StoredLayer> some) const {
  RegionSnapshot result{.region = head.id, .range = head.range, .sequence = head.sequence};
  result.layers.reserve(some.size());
  for (const StoredLayer& layer : some) {
    if (layer.memtable) {
      result.layers.push_back({.memtable = layer.memtable});
      continue;
    }
    if (layer.file->damage) throw Error(*layer.file->damage);
    // Shares ownership of the file, so that the file stays while the segment is in use.
    result.layers.push_back({.segment = {layer.file, layer.file->segment.get()},
                             .base_sequence = layer.entry.base_sequence,
                             .default_timestamp = layer.entry.default_timestamp});
  }
  return result;
}

uint64_t Region::segment_bytes(std::span<const StoredLayer> some) const {
  uint64_t bytes = 0;
  for (const StoredLayer& layer : some) {
    if (layer.file && layer.file->segment) bytes += bytes_within(*layer.file->segment, head.range);
  }
  return bytes;
}

uint64_t Region::memtable_bytes() const {
  uint64_t bytes = 0;
  for (const StoredLayer& layer : layers) bytes += layer.memtable ? layer.memtable->bytes() : 0;
  return bytes;
}

}  // namespace rowmill::storage
