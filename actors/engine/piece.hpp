#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/base/batch.hpp"

namespace rowmill::engine {

// Records that follow each other in a piece and come from one split.
struct Stretch {
  uint32_t split = 0;
  uint32_t records = 0;
  ROWMILL_FIELDS(split, records)
};

// Some of one slice's keys and values. Either they are in the order in which they were emitted, and
// `stretches` has their splits; or they are part of a sorted run, and a third column has.
struct Piece {
  uint32_t slice = 0;
  std::vector<Stretch> stretches;
  std::optional<uint64_t> run;  // names it within the job, and rises within a lane
  Batch records;
  ROWMILL_FIELDS(slice, stretches, run, records)
};

}  // namespace rowmill::engine
