#include "storage/scan/shipping.hpp"

#include <algorithm>
#include <map>

#include "storage/scan/layer_merge.hpp"
#include "storage/scan/rewrite.hpp"
#include "storage/segment/string_file.hpp"

namespace rowmill::storage {
namespace {

// Rows that lie together in one layer: part of a block, or of a memtable.
struct Stretch {
  const Segment* segment = nullptr;
  const BlockInfo* info = nullptr;
  std::vector<Memtable::Row> memtable_rows;
  size_t begin = 0;
  size_t end = 0;
  double bytes_per_row = 0;

  std::string key(size_t row) const {
    if (segment == nullptr) return std::string(memtable_rows[row].key);
    if (row == 0) return std::string(info->first_row);
    KeyChunk::Space space;
    return std::string(segment->block(*info).keys().at(static_cast<uint32_t>(row), space));
  }
};

void add_stretches(const Layer& layer, const KeyRange& range, std::vector<Stretch>& stretches) {
  if (layer.memtable) {
    Stretch stretch;
    layer.memtable->read(range, false, SIZE_MAX, stretch.memtable_rows);
    stretch.end = stretch.memtable_rows.size();
    if (stretch.end == 0) return;
    stretch.bytes_per_row =
        static_cast<double>(layer.memtable->bytes()) / static_cast<double>(layer.memtable->rows());
    stretches.push_back(std::move(stretch));
    return;
  }
  for (const BlockInfo& info : layer.segment->blocks_in(range)) {
    const auto [begin, end] = layer.segment->rows_in(info, range);
    if (begin == end) continue;
    stretches.push_back({.segment = layer.segment.get(),
                         .info = &info,
                         .begin = begin,
                         .end = end,
                         .bytes_per_row = static_cast<double>(info.size) / info.rows});
  }
}

}  // namespace

ShippedSnapshot ship(const TableSnapshot& snapshot, const KeyRange& range) {
  ShippedSnapshot shipped{.schema = snapshot.schema, .now = snapshot.now};
  for (const RegionSnapshot& region : regions_in(snapshot, range)) {
    ShippedRegion& target =
        shipped.regions.emplace_back(ShippedRegion{.range = region.range.intersect(range)});
    for (const Layer& layer : region.layers) {
      if (layer.memtable) {
        std::string image;
        const bool has_rows =
            rewrite({.source = {.range = target.range, .layers = {layer}, .sequence = region.sequence},
                     .schema = &snapshot.schema,
                     .now = snapshot.now,
                     .create_file = [&] { return std::make_unique<StringFile>(image); }});
        if (has_rows) target.layers.push_back({.image = std::move(image)});
      } else if (!layer.segment->blocks_in(target.range).empty()) {
        target.layers.push_back({.path = layer.segment->path(),
                                 .base_sequence = layer.base_sequence,
                                 .default_timestamp = layer.default_timestamp});
      }
    }
  }
  return shipped;
}

std::shared_ptr<const TableSnapshot> open_shipped(Environment& environment, ShippedSnapshot shipped) {
  auto snapshot = std::make_shared<TableSnapshot>(TableSnapshot{std::move(shipped.schema), shipped.now, {}});
  std::map<std::string, std::shared_ptr<const Segment>> files;
  const auto open = [&](ShippedLayer& layer) {
    if (layer.path.empty()) {
      const auto image = std::make_shared<const std::string>(std::move(layer.image));
      return Segment::from_bytes({*image, image}, "the unflushed rows");
    }
    auto& segment = files[layer.path];
    if (!segment) segment = Segment::open(environment, layer.path);
    return segment;
  };
  for (ShippedRegion& region : shipped.regions) {
    RegionSnapshot& target = snapshot->regions.emplace_back(RegionSnapshot{.range = std::move(region.range)});
    for (ShippedLayer& layer : region.layers) {
      target.layers.push_back({.segment = open(layer),
                               .base_sequence = layer.base_sequence,
                               .default_timestamp = layer.default_timestamp});
    }
  }
  return snapshot;
}

std::vector<KeyRange> cut_range(const TableSnapshot& snapshot, const KeyRange& range, size_t pieces) {
  std::vector<Stretch> stretches;
  for (const RegionSnapshot& region : regions_in(snapshot, range)) {
    const KeyRange within = region.range.intersect(range);
    for (const Layer& layer : region.layers) add_stretches(layer, within, stretches);
  }
  if (stretches.empty()) return {};
  const auto bytes_of_rows = [](const Stretch& stretch, size_t rows) {
    return stretch.bytes_per_row * static_cast<double>(rows);
  };
  double total = 0;
  for (const Stretch& stretch : stretches) total += bytes_of_rows(stretch, stretch.end - stretch.begin);
  const double share = total / static_cast<double>(std::max<size_t>(pieces, 1));

  // A cut may fall where a stretch starts and, if that is more than a piece's share, at steps within it.
  constexpr double steps_per_share = 8;
  std::vector<std::pair<std::string, double>> steps;
  for (const Stretch& stretch : stretches) {
    size_t rows = stretch.end - stretch.begin;
    if (bytes_of_rows(stretch, rows) > share) {
      rows = std::max<size_t>(1, static_cast<size_t>(share / steps_per_share / stretch.bytes_per_row));
    }
    for (size_t row = stretch.begin; row < stretch.end; row += rows) {
      steps.emplace_back(stretch.key(row), bytes_of_rows(stretch, std::min(rows, stretch.end - row)));
    }
  }
  std::ranges::sort(steps);

  std::vector<KeyRange> ranges = {range};
  double passed = 0;
  for (size_t step = 0; step < steps.size(); passed += steps[step++].second) {
    const auto& [key, bytes] = steps[step];
    const bool is_due = passed + bytes / 2 >= share * static_cast<double>(ranges.size());
    if (is_due && step > 0 && key != steps[step - 1].first) {
      ranges.back().stop = key;
      ranges.push_back({key, range.stop});
    }
  }
  return ranges;
}

}  // namespace rowmill::storage
