#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "actors/engine/job_share.hpp"
#include "actors/engine/map_output.hpp"
#include "actors/engine/output_part.hpp"

namespace rowmill::engine {

// One reducer's work. It gets either pieces of slices, each of which it sorts in memory, or pieces of sorted
// runs, which it merges.
class ReduceTask {
 public:
  ReduceTask(JobShare& share, uint32_t number) : share_(share), number_(number) {}

  // Each lane's pieces must come in order.
  void add(Piece piece);
  // Once it has them all.
  WrittenPart run();

 private:
  JobShare& share_;
  uint32_t number_;
  std::map<uint32_t, std::vector<Piece>> slices_;
  std::map<uint64_t, std::vector<Batch>> runs_;
};

}  // namespace rowmill::engine
