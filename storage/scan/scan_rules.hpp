#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "storage/filter/filter.hpp"
#include "storage/scan/column_choice.hpp"
#include "storage/scan/replay.hpp"
#include "storage/snapshot.hpp"

namespace rowmill::storage {

// What a scan's spec makes of a table's rows, for both kinds of scanner.
struct ScanRules {
  // `snapshot` must outlive it. Throws if a filter is malformed.
  ScanRules(const TableSnapshot& snapshot, const ScanSpec& scan)
      : range(scan.range),
        choice(scan.columns),
        min_timestamp(scan.min_timestamp),
        max_timestamp(scan.max_timestamp),
        replay(snapshot.schema, snapshot.now) {
    if (scan.filters.empty()) return;
    range = range.intersect(filter.emplace(scan.filters, scan.reversed).bounds());
    if (filter->empty()) filter.reset();
  }

  bool in_time_range(int64_t timestamp) const {
    return timestamp >= min_timestamp && timestamp < max_timestamp;
  }

  // Turns a row's writes into the versions that the filters are shown.
  void select_versions(std::vector<Cell>& cells) {
    replay.keep_visible(cells);
    std::erase_if(cells, [this](const Cell& cell) { return !in_time_range(cell.timestamp); });
  }

  // The same, followed by the filters. A row that is kept has cells.
  Filter::Verdict select_and_filter(std::string_view row, std::vector<Cell>& cells) {
    select_versions(cells);
    if (cells.empty()) return Filter::Verdict::drop;
    const Filter::Verdict verdict = filter ? filter->apply(row, cells) : Filter::Verdict::keep;
    return verdict == Filter::Verdict::keep && cells.empty() ? Filter::Verdict::drop : verdict;
  }

  KeyRange range;  // within the filters' bounds
  ColumnChoice choice;
  int64_t min_timestamp;
  int64_t max_timestamp;
  Replay replay;
  std::optional<Filter> filter;
};

}  // namespace rowmill::storage
