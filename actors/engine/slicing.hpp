// The shuffle cuts the keys into ranges, called slices, that are small enough to sort in the cache. Each
// reducer takes a run of neighbouring slices, so keys are in order across reducers as well as within one.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// A key, standing for so many bytes of map output.
struct Sample {
  std::string key;
  uint64_t weight = 0;
  ROWMILL_FIELDS(key, weight)
};

// The memory that a batch of keys and values takes while it is sorted.
size_t sort_weight(const Batch& records);

// Keys from all over `batches`, in proportion to weight.
std::vector<Sample> sample_keys(std::span<const Batch* const> batches);

// The first key of each slice but the first. The slices are a multiple of `reducers` in number and of like
// weight; where a key outweighs a slice, its bound repeats and leaves empty slices.
std::vector<std::string> choose_bounds(std::vector<Sample> samples, uint32_t reducers);

class SliceFinder {
 public:
  explicit SliceFinder(std::vector<std::string> bounds);

  uint32_t slices() const { return static_cast<uint32_t>(bounds_.size() + 1); }
  // Writes the slice of each of the first `rows` keys.
  void find(const ColumnView& keys, uint32_t rows, uint16_t* slices) const;

 private:
  uint16_t find_exactly(std::string_view key, size_t at_most) const;

  std::vector<std::string> bounds_;
  std::string shared_;              // what every bound starts with
  std::vector<uint64_t> prefixes_;  // of the bounds, after shared_; padded to one less than a power of two
};

}  // namespace rowmill::engine
