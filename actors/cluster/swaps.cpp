#include "actors/cluster/swaps.hpp"

namespace rowmill::cluster {

namespace {

constexpr size_t transaction_bytes = size_t{512} << 10;

size_t bytes_of(const Coordinator::Entries& entries) {
  size_t bytes = 0;
  for (const auto& [key, value] : entries) bytes += key.size() + (value ? value->size() : 0);
  return bytes;
}

}  // namespace

Swap Swap::of(const View& view, const std::string& key, std::optional<std::string> value) {
  return {{{key, view.stored(key)}}, {{key, std::move(value)}}};
}

Swap Swap::of(const View& view, RegionId region, const storage::ReplicaSet& set) {
  Placement placement = *view.placement(region);
  placement.set = set;
  return of(view, key_of("region", region), value_of(placement));
}

bool Swap::fits(const View& view) const {
  return std::ranges::all_of(expected,
                             [&](const auto& entry) { return view.stored(entry.first) == entry.second; });
}

void swap_each(Mirror& mirror, std::span<const Swap> swaps) {
  while (!swaps.empty()) {
    const ViewPtr view = mirror.view();
    Swap batch;
    size_t taken = 0;
    for (size_t bytes = 0; taken < swaps.size() && bytes < transaction_bytes; ++taken) {
      const Swap& swap = swaps[taken];
      if (!swap.fits(*view)) continue;
      const size_t keys =
          std::max(batch.expected.size() + swap.expected.size(), batch.changes.size() + swap.changes.size());
      const auto is_changed = [&](const auto& entry) { return batch.changes.contains(entry.first); };
      if (keys > Etcd::max_keys_per_transaction || std::ranges::any_of(swap.expected, is_changed)) break;
      batch.expected.insert(swap.expected.begin(), swap.expected.end());
      batch.changes.insert(swap.changes.begin(), swap.changes.end());
      bytes += bytes_of(swap.expected) + bytes_of(swap.changes);
    }
    if (batch.changes.empty() || mirror.swap(batch.expected, batch.changes)) {
      swaps = swaps.subspan(taken);
    } else if (mirror.view() == view) {
      throw Error(ErrorCode::unavailable, "this node has not heard of the latest changes from etcd");
    }
  }
}

RegionId take_region_ids(Mirror& mirror, size_t count) {
  while (true) {
    const ViewPtr view = mirror.view();
    const std::optional<std::string> stored = view->stored(next_region_key);
    const RegionId first = stored ? from_packed<NextRegion>(*stored).id : 1;
    const Swap swap = Swap::of(*view, std::string(next_region_key), value_of(NextRegion{first + count}));
    if (mirror.swap(swap.expected, swap.changes)) return first;
  }
}

}  // namespace rowmill::cluster
