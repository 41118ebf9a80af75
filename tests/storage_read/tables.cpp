#include "tests/storage_read/tables.hpp"

#include <algorithm>

#include "storage/memtable.hpp"
#include "storage/scan/row_scanner.hpp"
#include "storage/segment/segment_writer.hpp"
#include "storage/segment/string_file.hpp"

namespace rowmill::storage::test {
namespace {

std::vector<Cell> cells_of(const std::vector<Mutation>& mutations, uint64_t& sequence) {
  std::vector<Cell> cells;
  cells.reserve(mutations.size());
  for (const Mutation& write : mutations) {
    cells.push_back({write.family, write.qualifier, write.value, write.timestamp, ++sequence, write.kind});
  }
  return cells;
}

}  // namespace

void PrintTo(const Version& version, std::ostream* out) {
  *out << quote(version.row) << ' ' << version.family << ':' << quote(version.qualifier) << '@'
       << version.timestamp << '=' << quote(version.value);
}

void PrintTo(const BatchRow& row, std::ostream* out) {
  *out << quote(row.key);
  for (const auto& value : row.values) *out << ' ' << (value ? quote(*value) : "absent");
}

Mutation put(std::string family, std::string qualifier, int64_t timestamp, std::string value) {
  return {CellKind::put, std::move(family), std::move(qualifier), timestamp, std::move(value)};
}

std::string key_of(size_t number) { return std::to_string(10'000'000 + number); }

std::string segment_image(const Writes& writes) {
  std::string image;
  SegmentWriter writer(std::make_unique<StringFile>(image));
  for (const auto& [row, mutations] : writes) {
    uint64_t sequence = 0;
    std::vector<Cell> cells = cells_of(mutations, sequence);
    if (!std::ranges::is_sorted(cells, stored_before)) std::ranges::sort(cells, stored_before);
    writer.add(row, cells);
  }
  writer.finish();
  return image;
}

std::shared_ptr<const Segment> segment_from(std::string image) {
  const auto owner = std::make_shared<const std::string>(std::move(image));
  return Segment::from_bytes({*owner, owner}, "test.segment");
}

Layer segment_layer(const Writes& writes) { return {.segment = segment_from(segment_image(writes))}; }

void add_to(Memtable& memtable, const Writes& writes, uint64_t& sequence) {
  for (const auto& [row, mutations] : writes) memtable.add(row, cells_of(mutations, sequence));
}

std::optional<Layer> rewritten(Rewrite job) {
  std::string image;
  job.create_file = [&] { return std::make_unique<StringFile>(image); };
  if (!rewrite(job)) return std::nullopt;
  return Layer{.segment = segment_from(std::move(image))};
}

std::shared_ptr<const TableSnapshot> table_of(Schema schema, std::vector<Layer> layers, int64_t now) {
  return std::make_shared<const TableSnapshot>(
      TableSnapshot{std::move(schema), now, {{.layers = std::move(layers), .sequence = UINT64_MAX}}});
}

std::vector<Version> scan_rows(std::shared_ptr<const TableSnapshot> table, const ScanSpec& scan) {
  std::vector<Version> versions;
  for (RowScanner scanner(std::move(table), scan); scanner.next();) {
    if (scanner.cells().empty()) throw Error(ErrorCode::failed, "a row has no cells");
    for (const Cell& cell : scanner.cells()) {
      versions.push_back({std::string(scanner.row()), std::string(cell.family), std::string(cell.qualifier),
                          cell.timestamp, std::string(cell.value)});
    }
  }
  return versions;
}

std::vector<BatchRow> drain(BatchScanner& scanner) {
  std::vector<Batch> batches;
  while (auto batch = scanner.next()) batches.push_back(std::move(*batch));
  std::vector<BatchRow> rows;
  for (const Batch& batch : batches) {
    if (batch.selected() == 0) throw Error(ErrorCode::failed, "a batch has no rows");
    for (const ColumnView& column : batch.columns) check_column(column, batch.rows, UINT32_MAX);
    const ColumnView keys = batch.keys();
    for (uint32_t index = 0; index < batch.selected(); ++index) {
      const uint32_t row = batch.selection ? (*batch.selection)[index] : index;
      BatchRow& read = rows.emplace_back(BatchRow{std::string(value_at(keys, row)), {}});
      for (const ColumnView& column : batch.columns) {
        read.values.emplace_back();
        if (is_present(column, row)) read.values.back() = value_at(column, row);
      }
    }
  }
  return rows;
}

std::vector<BatchRow> scan_batches(std::shared_ptr<const TableSnapshot> table, const ScanSpec& scan,
                                   std::vector<ColumnSelector> columns) {
  BatchScanner scanner(std::move(table), scan, std::move(columns));
  return drain(scanner);
}

}  // namespace rowmill::storage::test
