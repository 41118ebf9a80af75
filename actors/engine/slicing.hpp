// The shuffle cuts the keys into ranges, called slices, that are small enough to sort in the cache. Each
// reducer takes a run of neighbouring slices, so keys are in order across reducers as well as within one.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/engine/key_shape.hpp"
#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// A key, standing for so many bytes of map output.
struct Sample {
  std::string key;
  uint64_t weight = 0;
  ROWMILL_FIELDS(key, weight)
};

inline constexpr size_t max_slices = 8192;

// What some lanes have mapped.
struct Survey {
  std::vector<Sample> samples;
  uint64_t records = 0;
  bool has_spilled = false;
  ROWMILL_FIELDS(samples, records, has_spilled)

  void add(const Survey& other);
};

struct Slicing {
  // The first key of each slice but the first. Where a key outweighs a slice, its bound repeats and leaves
  // empty slices.
  std::vector<std::string> bounds;
  std::vector<uint32_t> reducers;  // of each slice
  bool merges = false;             // the lanes send sorted runs, and each reducer has one slice
  ROWMILL_FIELDS(bounds, reducers, merges)
};

// The memory that a batch of keys and values takes while it is sorted.
size_t sort_weight(const Batch& records);

// The keys of groups from all over `batches`, in proportion to weight: enough to cut up to so many slices.
std::vector<Sample> sample_keys(std::span<const Batch* const> batches, KeyShape shape, size_t slices);

// Slices of like weight, none of which parts a group or spans two partitions. It merges if a lane has
// spilled, or if a slice would outweigh `max_weight`.
Slicing choose_slicing(Survey survey, KeyShape shape, uint32_t reducers, size_t max_weight);

class SliceFinder {
 public:
  explicit SliceFinder(std::vector<std::string> bounds);

  uint32_t slices() const { return static_cast<uint32_t>(bounds_.size() + 1); }
  uint32_t find(std::string_view key) const;
  // Writes the slice of each of the first `rows` keys.
  void find(const ColumnView& keys, uint32_t rows, uint16_t* slices) const;

 private:
  uint16_t find_exactly(std::string_view key, size_t at_most) const;

  std::vector<std::string> bounds_;
  std::string shared_;              // what every bound starts with
  std::vector<uint64_t> prefixes_;  // of the bounds, after shared_; padded to one less than a power of two
};

}  // namespace rowmill::engine
