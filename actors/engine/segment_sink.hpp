#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/key_sort.hpp"
#include "actors/engine/sink.hpp"
#include "storage/segment/segment_writer.hpp"

namespace rowmill::engine {

// Writes reduce output as finished segments. Rows that arrive in order, or nearly so, stream into one segment
// through a small window. Others are held and sorted, and start a new segment, which is later in write order,
// if they belong before its end.
class SegmentSink final : public Sink {
 public:
  // The files are named `stem`-N.seg. It holds about `budget_bytes` of rows that are out of order.
  // `targets` must outlive it, and may grow.
  SegmentSink(Environment& environment, std::filesystem::path stem, const std::vector<Target>& targets,
              size_t budget_bytes);

  void add(OutputCells cells) override;
  Written finish() override;

 private:
  // Cells of one row that were put one after another.
  struct Run {
    uint32_t batch;  // of held_
    uint32_t begin;
    uint32_t end;
  };

  void hold(OutputCells cells);
  void write_held(bool all);
  void prefetch_after(std::span<const uint32_t> order) const;
  void keep_from(std::span<const uint32_t> order);
  void collect(const Run& run);
  void write_row(std::string_view row);
  void order_cells();
  void continue_at(std::string_view row);

  Environment& environment_;
  std::filesystem::path stem_;
  const std::vector<Target>& targets_;
  std::vector<uint32_t> ranks_;  // of the targets in column order; a family shares one with its columns
  size_t budget_bytes_;

  std::vector<OutputCells> held_;
  size_t held_bytes_ = 0;
  size_t window_bytes_;
  std::vector<rowmill_bytes> rows_;
  std::vector<Run> runs_;
  bool in_order_ = true;  // the held rows rise strictly

  KeySorter sorter_;
  std::vector<storage::Cell> cells_;
  int64_t last_rank_ = -1;
  bool cells_in_order_ = true;
  bool has_family_marker_ = false;
  std::optional<storage::SegmentWriter> writer_;
  std::string last_row_;
  Written written_;
};

}  // namespace rowmill::engine
