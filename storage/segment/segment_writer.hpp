#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "kernel/base/environment.hpp"
#include "storage/cell.hpp"

namespace rowmill::storage {

// Writes one segment, holding no more than a block in memory. docs/formats/segment.md has the layout.
class SegmentWriter {
 public:
  explicit SegmentWriter(std::unique_ptr<WritableFile> file);
  SegmentWriter(SegmentWriter&&) noexcept;
  SegmentWriter& operator=(SegmentWriter&&) noexcept;
  ~SegmentWriter();

  // Rows come in strictly rising order, each with at least one cell, in the order of stored_before. It
  // copies what it needs. In a segment that will be attached, sequences are relative to the attachment's
  // and need only be distinct within a column; timestamp_now stands for the attachment's timestamp.
  void add(std::string_view row, std::span<const Cell> cells);

  // Writes the index and syncs the file, but not its folder. At least one row must have been added.
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rowmill::storage
