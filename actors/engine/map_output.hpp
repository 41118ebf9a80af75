#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "actors/engine/grouper.hpp"
#include "actors/engine/slicing.hpp"
#include "actors/engine/spill_file.hpp"

namespace rowmill::engine {

// What one lane has mapped, kept until every lane has finished and the slices are known. What does not fit in
// its memory is sorted into runs on disk.
class MapOutput {
 public:
  struct Settings {
    uint32_t value_width = 0;
    uint32_t lane = 0;  // within the job
    size_t held_bytes = SIZE_MAX;
    size_t run_weight = SIZE_MAX;
  };

  MapOutput(Settings settings, SpillFile spill) : settings_(settings), spill_(std::move(spill)) {}

  // Splits must not fall.
  void add(uint32_t split, Batch records);
  bool empty() const { return held_.empty() && spilled_.empty(); }
  uint64_t spilled_records() const { return spilled_records_; }
  Survey survey(KeyShape shape, uint32_t reducers) const;

  // If any lane has spilled, all must do this before they cut.
  void spill_all();
  // Removes the oldest records and returns them by slice. Taking a part at a time lets the pieces reuse the
  // memory of the records before them.
  std::vector<Piece> cut_next(const SliceFinder& finder);

 private:
  void spill_run();
  std::vector<Piece> cut_held(const SliceFinder& finder);
  std::vector<Piece> cut_spilled(const SliceFinder& finder);

  Settings settings_;
  SpillFile spill_;
  std::deque<Piece> held_;  // each has one stretch
  size_t held_bytes_ = 0;
  size_t held_weight_ = 0;
  std::deque<Piece> spilled_;
  uint32_t runs_ = 0;
  uint64_t spilled_records_ = 0;
  std::optional<SortedRecords> sorted_;
  std::vector<uint32_t> splits_;
  std::vector<uint16_t> slices_;
};

}  // namespace rowmill::engine
