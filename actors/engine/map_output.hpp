#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "actors/engine/slicing.hpp"
#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// Records that follow each other in a piece and come from one task.
struct Stretch {
  uint32_t task = 0;
  uint32_t records = 0;
  ROWMILL_FIELDS(task, records)
};

// Some of one slice's keys and values, in the order in which they were emitted.
struct Piece {
  uint32_t slice = 0;
  std::vector<Stretch> stretches;
  Batch records;
  ROWMILL_FIELDS(slice, stretches, records)
};

// What one lane has mapped, kept until every lane has finished and the slices are known.
class MapOutput {
 public:
  explicit MapOutput(uint32_t value_width) : value_width_(value_width) {}

  void add(uint32_t task, Batch records) { held_.push_back({task, std::move(records)}); }
  bool empty() const { return held_.empty(); }
  std::vector<Sample> sample() const;

  // Removes the oldest records and returns them by slice. Taking a part at a time lets the pieces reuse the
  // memory of the records before them.
  std::vector<Piece> cut_next(const SliceFinder& finder);

 private:
  struct Held {
    uint32_t task;
    Batch records;
  };

  uint32_t value_width_;
  std::deque<Held> held_;
  std::vector<uint16_t> slices_;
};

}  // namespace rowmill::engine
