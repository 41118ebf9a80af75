#include "actors/engine/slicing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>

namespace rowmill::engine {
namespace {

constexpr size_t sort_bytes_per_record = 48;
constexpr size_t slice_weight = size_t{4} << 20;
constexpr size_t samples_per_slice = 16;
constexpr size_t min_samples = 256;
// A shortened key is as good a bound, unless the keys differ only later.
constexpr size_t max_sample_bytes = 1024;

// `samples` are in order.
std::vector<std::string> cut_evenly(std::span<const Sample> samples, size_t total, size_t slices) {
  std::vector<std::string> bounds;
  size_t passed = 0;
  for (const Sample& sample : samples) {
    passed += sample.weight;
    while (bounds.size() + 1 < slices && (bounds.size() + 1) * total < passed * slices)
      bounds.push_back(sample.key);
  }
  bounds.resize(slices - 1);  // adds bounds only where there are no samples
  return bounds;
}

size_t heaviest_slice(std::span<const Sample> samples, const std::vector<std::string>& bounds) {
  std::vector<size_t> weights(bounds.size() + 1);
  auto next = bounds.begin();
  for (const Sample& sample : samples) {
    while (next != bounds.end() && *next <= sample.key) ++next;
    weights[static_cast<size_t>(next - bounds.begin())] += sample.weight;
  }
  return std::ranges::max(weights);
}

}  // namespace

void Survey::add(const Survey& other) {
  samples.insert(samples.end(), other.samples.begin(), other.samples.end());
  records += other.records;
  has_spilled |= other.has_spilled;
}

size_t sort_weight(const Batch& records) { return records.bytes() + records.rows * sort_bytes_per_record; }

std::vector<Sample> sample_keys(std::span<const Batch* const> batches, KeyShape shape, size_t slices) {
  size_t total = 0;
  for (const Batch* batch : batches) total += sort_weight(*batch);
  const size_t wanted = std::max(std::min(total / slice_weight, slices) * samples_per_slice, min_samples);
  const size_t stride = std::max(total / wanted, sort_bytes_per_record);

  // One sample from a random point of each stride, so that no period in the input can bias them.
  std::minstd_rand random(static_cast<uint32_t>(total));
  std::vector<Sample> samples;
  size_t passed = 0;
  size_t point = random() % stride;
  for (const Batch* batch : batches) {
    const size_t weight = sort_weight(*batch);
    for (; point < passed + weight; point = samples.size() * stride + random() % stride) {
      const auto row = static_cast<uint32_t>((point - passed) * batch->rows / weight);
      samples.push_back(
          {std::string(shape.group_of(value_at(batch->columns[0], row)).substr(0, max_sample_bytes)),
           stride});
    }
    passed += weight;
  }
  return samples;
}

Slicing choose_slicing(Survey survey, KeyShape shape, uint32_t reducers, size_t max_weight) {
  std::vector<Sample>& samples = survey.samples;
  std::ranges::sort(samples, {}, &Sample::key);
  size_t total = 0;
  for (const Sample& sample : samples) total += sample.weight;
  size_t slices_each = std::max<size_t>(1, std::min(total / slice_weight + reducers, max_slices) / reducers);

  Slicing slicing{.bounds = cut_evenly(samples, total, reducers * slices_each)};
  slicing.merges = survey.has_spilled || heaviest_slice(samples, slicing.bounds) > max_weight;
  if (slicing.merges) {
    slices_each = 1;
    slicing.bounds = cut_evenly(samples, total, shape.is_partitioned ? 1 : reducers);
  }
  if (!shape.is_partitioned) {
    for (size_t slice = 0; slice <= slicing.bounds.size(); ++slice)
      slicing.reducers.push_back(static_cast<uint32_t>(slice / slices_each));
    return slicing;
  }
  for (uint32_t reducer = 1; reducer < reducers; ++reducer)
    slicing.bounds.push_back(KeyShape::partition_start(reducer));
  std::ranges::sort(slicing.bounds);
  slicing.reducers.push_back(0);
  for (const std::string& bound : slicing.bounds)
    slicing.reducers.push_back(static_cast<uint32_t>(sort_prefix(bound) >> 48));
  return slicing;
}

SliceFinder::SliceFinder(std::vector<std::string> bounds) : bounds_(std::move(bounds)) {
  if (!bounds_.empty())
    shared_ = bounds_.front().substr(0, common_prefix_size(bounds_.front(), bounds_.back()));
  for (const std::string& bound : bounds_) prefixes_.push_back(sort_prefix(bound, shared_.size()));
  prefixes_.resize(std::bit_ceil(bounds_.size() + 1) - 1, UINT64_MAX);
}

uint32_t SliceFinder::find(std::string_view key) const {
  return static_cast<uint32_t>(std::upper_bound(bounds_.begin(), bounds_.end(), key) - bounds_.begin());
}

void SliceFinder::find(const ColumnView& keys, uint32_t rows, uint16_t* slices) const {
  // Binary searches without branches, a few side by side so that their loads overlap.
  constexpr uint32_t abreast = 8;
  const uint64_t* prefixes = prefixes_.data();
  for (uint32_t begin = 0; begin < rows; begin += abreast) {
    const uint32_t count = std::min(abreast, rows - begin);
    std::array<uint64_t, abreast> sought{};
    std::array<size_t, abreast> passed{};
    for (uint32_t lane = 0; lane < count; ++lane)
      sought[lane] = sort_prefix(stored_value(keys, begin + lane), shared_.size());
    for (size_t step = (prefixes_.size() + 1) / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (uint32_t lane = 0; lane < abreast; ++lane) {
        passed[lane] += step & -static_cast<size_t>(prefixes[passed[lane] + step - 1] <= sought[lane]);
      }
    }
    for (uint32_t lane = 0; lane < count; ++lane) {
      const std::string_view key = stored_value(keys, begin + lane);
      const size_t slice = std::min(passed[lane], bounds_.size());
      if (!same_bytes(key.substr(0, shared_.size()), shared_)) {
        slices[begin + lane] = static_cast<uint16_t>(key < shared_ ? 0 : bounds_.size());
      } else if (slice > 0 && prefixes[slice - 1] == sought[lane]) {
        slices[begin + lane] = find_exactly(key, slice);
      } else {
        slices[begin + lane] = static_cast<uint16_t>(slice);
      }
    }
  }
}

uint16_t SliceFinder::find_exactly(std::string_view key, size_t at_most) const {
  if (key >= bounds_[at_most - 1]) return static_cast<uint16_t>(at_most);
  const auto first = std::lower_bound(prefixes_.data(), prefixes_.data() + at_most, prefixes_[at_most - 1]) -
                     prefixes_.data();
  return static_cast<uint16_t>(std::upper_bound(bounds_.data() + first, bounds_.data() + at_most - 1, key) -
                               bounds_.data());
}

}  // namespace rowmill::engine
