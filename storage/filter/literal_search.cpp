#include "storage/filter/literal_search.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/filter/literal_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rowmill::storage::filtering::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Sets bit N of `starts`, which is all zeros, if the probed bytes fit a needle at text[N]. The needle fits
// within the text at each of the `places`.
void mark_starts(const uint8_t* text, size_t places, const uint8_t* needle, std::span<const uint32_t> probes,
                 uint8_t* starts) {
  const hn::ScalableTag<uint8_t> tag;
  const size_t lanes = hn::Lanes(tag);
  const size_t step = 4 * lanes;
  size_t done = 0;
  while (lanes >= 8 && places >= step && done + 8 <= places) {
    const size_t from = std::min(done, (places - step) / 8 * 8);  // the last step overlaps the one before
    auto first = hn::Zero(tag), second = first, third = first, fourth = first;
    for (const uint32_t probe : probes) {
      const auto wanted = hn::Set(tag, needle[probe]);
      const uint8_t* bytes = text + from + probe;
      first = hn::Or(first, hn::Xor(wanted, hn::LoadU(tag, bytes)));
      second = hn::Or(second, hn::Xor(wanted, hn::LoadU(tag, bytes + lanes)));
      third = hn::Or(third, hn::Xor(wanted, hn::LoadU(tag, bytes + 2 * lanes)));
      fourth = hn::Or(fourth, hn::Xor(wanted, hn::LoadU(tag, bytes + 3 * lanes)));
    }
    uint8_t* bits = starts + from / 8;
    bits += hn::StoreMaskBits(tag, hn::Eq(first, hn::Zero(tag)), bits);
    bits += hn::StoreMaskBits(tag, hn::Eq(second, hn::Zero(tag)), bits);
    bits += hn::StoreMaskBits(tag, hn::Eq(third, hn::Zero(tag)), bits);
    hn::StoreMaskBits(tag, hn::Eq(fourth, hn::Zero(tag)), bits);
    done = from + step;
  }
  for (; done < places; ++done) {
    size_t probe = 0;
    while (probe < probes.size() && text[done + probes[probe]] == needle[probes[probe]]) ++probe;
    if (probe == probes.size()) starts[done / 8] |= static_cast<uint8_t>(1U << (done % 8));
  }
}

}  // namespace rowmill::storage::filtering::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rowmill::storage::filtering {

HWY_EXPORT(mark_starts);

namespace {

// A needle of up to this many bytes is compared whole, and its hits need no second look.
constexpr size_t max_probes = 8;
// So that the bits stay in the nearest cache.
constexpr uint32_t rows_per_pass = 1024;
// How many bits one load yields, wherever in a byte they start.
constexpr size_t window = 56;

// The distance from bit `from` to the next one that is set, or `window` if it is no nearer.
[[gnu::always_inline]] inline size_t distance_to_start(const char* starts, size_t from) {
  const uint64_t bits = load<uint64_t>(starts + from / 8) >> (from % 8);
  return static_cast<size_t>(std::countr_zero(bits | uint64_t{1} << window));
}

[[gnu::noinline]] bool has_start(const char* starts, size_t from, size_t last) {
  for (; from <= last; from += window) {
    if (const size_t distance = distance_to_start(starts, from); distance < window) {
      return from + distance <= last;
    }
  }
  return false;
}

}  // namespace

LiteralSearch::LiteralSearch(std::string needle) : needle_(std::move(needle)) {
  const size_t count = std::min(needle_.size(), max_probes);
  probes_.push_back(0);
  for (size_t probe = 1; probe < count; ++probe) {
    probes_.push_back(static_cast<uint32_t>(probe * (needle_.size() - 1) / (count - 1)));
  }
}

bool LiteralSearch::found_in(std::string_view subject) const {
  return subject.size() >= needle_.size() &&
         memmem(subject.data(), subject.size(), needle_.data(), needle_.size()) != nullptr;
}

bool LiteralSearch::can_select(const ColumnView& column) {
  return column.codes == nullptr &&
         (column.begins == nullptr || column.ends == column.begins + sizeof(uint32_t));
}

template <bool Exact, class Offsets>
void LiteralSearch::select_rows(const char* data, Offsets offset_of, uint32_t begin, uint32_t end,
                                bool containing, std::vector<uint32_t>& rows) {
  const size_t base = offset_of(begin);
  const size_t bytes = offset_of(end) - base;
  const size_t size = needle_.size();
  starts_.resize(bytes / 8 + sizeof(uint64_t));
  char* starts = starts_.data();
  std::memset(starts, 0, starts_.size());
  if (bytes >= size) {
    HWY_DYNAMIC_DISPATCH(mark_starts)
    (reinterpret_cast<const uint8_t*>(data + base), bytes - size + 1,
     reinterpret_cast<const uint8_t*>(needle_.data()), probes_, reinterpret_cast<uint8_t*>(starts));
  }

  uint32_t chosen[rows_per_pass];
  size_t count = 0;
  size_t from = 0;
  for (uint32_t row = begin; row < end; ++row) {
    const size_t to = offset_of(row + 1) - base;
    bool found = from + distance_to_start(starts, from) + size <= to;
    if (to - from >= window + size) [[unlikely]]
      found = has_start(starts, from, to - size);
    if constexpr (!Exact) found = found && found_in({data + base + from, to - from});
    chosen[count] = row;
    count += static_cast<size_t>(found == containing);
    from = to;
  }
  rows.insert(rows.end(), chosen, chosen + count);
}

void LiteralSearch::select(const ColumnView& column, uint32_t begin, uint32_t end, bool containing,
                           std::vector<uint32_t>& rows) {
  const auto select_with = [&](auto offset_of) {
    while (begin < end) {
      const uint32_t stop = begin + std::min(end - begin, rows_per_pass);
      if (needle_.size() <= max_probes) {
        select_rows<true>(column.data, offset_of, begin, stop, containing, rows);
      } else {
        select_rows<false>(column.data, offset_of, begin, stop, containing, rows);
      }
      begin = stop;
    }
  };
  if (column.begins == nullptr) {
    select_with([width = size_t{column.width}](uint32_t row) { return row * width; });
  } else {
    select_with([offsets = column.begins](uint32_t row) { return size_t{load<uint32_t>(offsets, row)}; });
  }
}

}  // namespace rowmill::storage::filtering
#endif
