#include "storage/scan/rewrite.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <vector>

#include "storage/scan/layer_merge.hpp"
#include "storage/scan/replay.hpp"
#include "storage/segment/segment_writer.hpp"

namespace rowmill::storage {
namespace {

constexpr size_t progress_bytes = size_t{1} << 20;

// Layers order the writes of different segments, so a sequence need only order those of one row in this one.
// The smallest numbers that do so cost the least to store.
void renumber(std::vector<Cell>& cells, std::vector<uint64_t>& sequences) {
  const bool order_matters =
      std::ranges::any_of(cells, [](const Cell& cell) { return cell.kind != CellKind::put; }) ||
      std::ranges::adjacent_find(cells, same_column<Cell, Cell>) != cells.end();
  sequences.clear();
  if (order_matters) {
    for (const Cell& cell : cells) sequences.push_back(cell.sequence);
    std::ranges::sort(sequences);
  }
  for (Cell& cell : cells) {
    cell.sequence =
        static_cast<uint64_t>(std::ranges::lower_bound(sequences, cell.sequence) - sequences.begin());
  }
}

}  // namespace

bool rewrite(const Rewrite& job) {
  const ColumnChoice everything;
  LayerMerge merge;
  merge.open(job.source, {});
  std::optional<Replay> replay;
  if (job.schema != nullptr) replay.emplace(*job.schema, job.now);
  std::optional<SegmentWriter> writer;
  std::vector<Cell> cells;
  std::vector<uint64_t> sequences;
  size_t unreported_bytes = 0;

  while (merge.next()) {
    merge.read(everything, cells);
    unreported_bytes += merge.key().size();
    for (const Cell& cell : cells) unreported_bytes += cell.qualifier.size() + cell.value.size() + 1;
    if (replay && job.includes_oldest) {
      // What is left of a column has distinct timestamps and a slot each, in whatever order.
      job.only_visible ? replay->keep_visible(cells) : replay->keep_recoverable(cells);
      for (Cell& cell : cells) cell.sequence = 0;
    } else {
      if (replay) replay->drop_displaced(cells);
      renumber(cells, sequences);
    }
    if (!cells.empty()) {
      if (!writer) writer.emplace(job.create_file());
      try {
        writer->add(merge.key(), cells);
      } catch (const std::logic_error&) {
        merge.verify_segments();
        throw;
      }
    }
    if (unreported_bytes >= progress_bytes) {
      unreported_bytes = 0;
      job.progress(merge.bytes_passed());
    }
  }
  job.progress(merge.bytes_passed());
  if (writer) writer->finish();
  return writer.has_value();
}

}  // namespace rowmill::storage
