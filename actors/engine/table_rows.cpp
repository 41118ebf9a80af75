#include "actors/engine/table_rows.hpp"

#include <rowmill/cells.hpp>

#include <algorithm>

namespace rowmill::engine {
namespace {

constexpr size_t batch_bytes = size_t{256} << 10;

void pack_cells(std::span<const storage::Cell> cells, Buffer& packed) {
  packed.clear();
  for (const storage::Cell& cell : cells)
    append_cell(packed, {cell.family, cell.qualifier, cell.value, cell.timestamp});
}

}  // namespace

CellScanner::CellScanner(SnapshotPtr snapshot, const ScanSpec& scan, std::vector<ColumnSelector> columns)
    : rows_(std::move(snapshot), scan), columns_(std::move(columns)), builders_(columns_.size() + 2) {}

std::optional<Batch> CellScanner::next() {
  ColumnBuilder& packed_rows = builders_[columns_.size()];
  ColumnBuilder& keys = builders_.back();
  while (!ended_ && packed_rows.bytes() + keys.bytes() < batch_bytes) {
    ended_ = !rows_.next();
    if (ended_) break;
    const std::span cells = rows_.cells();
    for (size_t index = 0; index < columns_.size(); ++index) {
      const storage::ColumnName name{columns_[index].family, *columns_[index].qualifier};
      const auto newest = std::ranges::partition_point(
          cells, [&](const storage::Cell& cell) { return compare_columns(cell, name) < 0; });
      const bool is_there = newest != cells.end() && same_column(*newest, name);
      is_there ? builders_[index].add(newest->value) : builders_[index].add_absent();
    }
    pack_cells(cells, packed_);
    packed_rows.add(packed_.view());
    keys.add(rows_.row());
  }
  if (keys.rows() == 0) return std::nullopt;
  std::vector<ColumnBuilder> full(builders_.size());
  std::ranges::transform(builders_, full.begin(), &ColumnBuilder::take);
  Batch batch = Batch::of(std::move(full));
  batch.keys = [view = batch.columns.back()] { return view; };
  batch.columns.pop_back();
  return batch;
}

void RowFinder::find(const SnapshotPtr& snapshot, uint32_t versions, rowmill_lookup& lookup) {
  ScanSpec scan{.range = {std::string(view(lookup.start)), std::string(view(lookup.stop))},
                .versions = versions};
  if (lookup.column.size > 0) scan.columns.push_back(ColumnSelector::parse(view(lookup.column)));
  check_scan(scan, snapshot->schema);
  storage::RowScanner rows(snapshot, scan);
  const bool found = rows.next();
  row_ = found ? rows.row() : "";
  pack_cells(found ? rows.cells() : std::span<const storage::Cell>(), packed_);
  lookup.row = to_abi(row_);
  lookup.cells = to_abi(packed_.view());
}

}  // namespace rowmill::engine
