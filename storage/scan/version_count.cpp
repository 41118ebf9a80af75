#include "storage/scan/version_count.hpp"

#include <algorithm>

#include "storage/scan/row_scanner.hpp"

namespace rowmill::storage {
namespace {

bool has_one_put_for_each_column(std::span<const std::shared_ptr<const Segment>> segments) {
  const Segment* previous = nullptr;
  for (const auto& segment : segments) {
    if (previous != nullptr && previous->last_row() >= segment->first_row()) return false;
    const auto is_plain = [](const BlockInfo& block) { return (block.flags & block_is_plain) != 0; };
    if (!std::ranges::all_of(segment->blocks_in({}), is_plain)) return false;
    previous = segment.get();
  }
  return true;
}

}  // namespace

std::map<std::string, uint32_t> count_versions(std::span<const std::shared_ptr<const Segment>> segments,
                                               std::span<const std::string> families, int64_t now) {
  if (has_one_put_for_each_column(segments)) return {};
  auto table = std::make_shared<TableSnapshot>(TableSnapshot{.now = now, .regions = {{}}});
  for (const std::string& family : families) table->schema.ensure(family).versions = all_versions;
  uint64_t sequence = 1;
  for (const auto& segment : segments) {
    table->regions[0].layers.push_back(
        {.segment = segment, .base_sequence = sequence, .default_timestamp = now});
    sequence += segment->max_sequence() + 1;
  }

  std::map<std::string, uint32_t> most;
  for (RowScanner rows(table, {.versions = all_versions}); rows.next();) {
    const std::span cells = rows.cells();
    for (size_t begin = 0, end = 0; begin < cells.size(); begin = end) {
      while (end < cells.size() && same_column(cells[begin], cells[end])) ++end;
      if (end - begin == 1) continue;
      uint32_t& known = most[std::string(cells[begin].family)];
      known = std::max(known, static_cast<uint32_t>(end - begin));
    }
  }
  return most;
}

}  // namespace rowmill::storage
