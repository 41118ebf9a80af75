#include "actors/engine/key_sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <algorithm>
#include <numeric>

namespace rowmill::engine {
namespace {

// From the top: eleven bytes of a key, one byte for how many it has left (12 if more), and its index.
using Entry = hwy::uint128_t;
constexpr size_t prefix_bytes = 11;
constexpr size_t worthy_shared_bytes = 4;
constexpr size_t few_entries = 8;

Entry make_entry(std::string_view key, size_t depth, uint32_t index) {
  const uint64_t left = std::min(key.size() - depth, prefix_bytes + 1);
  const auto [low, high] = head_of({key.data() + depth, key.size() - depth});
  return {.lo = (__builtin_bswap64(high) >> 40 << 40) | (left << 32) | index, .hi = __builtin_bswap64(low)};
}

bool same_prefix(const Entry& left, const Entry& right) {
  return ((left.hi ^ right.hi) | (left.lo ^ right.lo) >> 32) == 0;
}
bool key_goes_on(const Entry& entry) { return (entry.lo >> 32 & 0xFF) > prefix_bytes; }

// How many bytes past `depth` all of the keys share, or 0 if they are too few to be worth a pass.
size_t shared_bytes(std::span<const rowmill_bytes> keys, std::span<const uint32_t> indexes, size_t depth) {
  std::string_view shared = view(keys[indexes.back()]).substr(depth);
  for (size_t place = 0; place + 1 < indexes.size(); ++place) {
    shared = shared.substr(0, common_prefix_size(shared, view(keys[indexes[place]]).substr(depth)));
    if (shared.size() < worthy_shared_bytes) return 0;
  }
  return shared.size();
}

}  // namespace

struct KeySorter::Scratch {
  hwy::Sorter sorter;
  std::vector<Entry> entries;
};

KeySorter::KeySorter() : scratch_(std::make_unique<Scratch>()) {}
KeySorter::KeySorter(KeySorter&&) noexcept = default;
KeySorter::~KeySorter() = default;

void KeySorter::sort(std::span<const rowmill_bytes> keys) {
  if (keys.size() >= UINT32_MAX) throw Error(ErrorCode::failed, "too many records to sort at once");
  const auto count = static_cast<uint32_t>(keys.size());
  order_.resize(count);
  std::iota(order_.begin(), order_.end(), 0);
  ends_group_.assign(count, 0);
  if (scratch_->entries.size() < count) scratch_->entries.resize(count);

  if (count > 0) ties_.push_back({0, count, 0});
  while (!ties_.empty()) {
    const Tie tie = ties_.back();
    ties_.pop_back();
    break_tie(keys, tie);
  }

  group_ends_.resize(count);
  size_t groups = 0;
  for (uint32_t place = 0; place < count; ++place) {
    group_ends_[groups] = place + 1;
    groups += ends_group_[place];
  }
  group_ends_.resize(groups);
}

void KeySorter::take_as_sorted(size_t count) {
  order_.resize(count);
  std::iota(order_.begin(), order_.end(), 0);
  group_ends_.resize(count);
  std::iota(group_ends_.begin(), group_ends_.end(), 1);
}

void KeySorter::break_tie(std::span<const rowmill_bytes> keys, Tie tie) {
  const std::span indexes(order_.data() + tie.begin, tie.end - tie.begin);
  const std::span entries(scratch_->entries.data(), indexes.size());
  const size_t depth = tie.depth + shared_bytes(keys, indexes, tie.depth);
  for (size_t place = 0; place < indexes.size(); ++place) {
    entries[place] = make_entry(view(keys[indexes[place]]), depth, indexes[place]);
  }

  if (entries.size() <= few_entries) {
    std::sort(entries.begin(), entries.end());
  } else if (!std::is_sorted(entries.begin(), entries.end())) {
    scratch_->sorter(entries.data(), entries.size(), hwy::SortAscending());
  }

  uint32_t run_begin = 0;
  for (uint32_t place = 0; place < entries.size(); ++place) {
    indexes[place] = static_cast<uint32_t>(entries[place].lo);
    if (place + 1 < entries.size() && same_prefix(entries[place], entries[place + 1])) continue;
    ends_group_[tie.begin + place] = 1;
    if (place > run_begin && key_goes_on(entries[place])) {
      ties_.push_back({tie.begin + run_begin, tie.begin + place + 1, depth + prefix_bytes});
    }
    run_begin = place + 1;
  }
}

}  // namespace rowmill::engine
