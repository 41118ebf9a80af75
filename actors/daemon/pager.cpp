#include "actors/daemon/pager.hpp"

#include <algorithm>
#include <chrono>

#include "kernel/base/cell_page.hpp"
#include "storage/filter/filter.hpp"
#include "storage/scan/batch_scanner.hpp"
#include "storage/scan/row_scanner.hpp"
#include "storage/scan/shipping.hpp"

namespace rowmill::actors {
namespace {

constexpr size_t count_steps = 100;
constexpr std::chrono::milliseconds progress_interval{100};

class SnapshotRows final : public RowSource {
 public:
  SnapshotRows(catalog::SnapshotPtr snapshot, const wire::Scan& request)
      : scan_(request.scan),
        snapshot_(std::move(snapshot)),
        unread_(request.rows.rbegin(), request.rows.rend()) {
    if (unread_.empty()) rows_.emplace(snapshot_, scan_);
  }

  bool next() override {
    while (!rows_ || !rows_->next()) {
      if (unread_.empty()) return false;
      scan_.range = KeyRange::only(unread_.back());
      unread_.pop_back();
      rows_.emplace(snapshot_, scan_);
    }
    return true;
  }

  std::string_view row() const override { return rows_->row(); }
  std::span<const storage::Cell> cells() const override { return rows_->cells(); }

 private:
  ScanSpec scan_;
  catalog::SnapshotPtr snapshot_;
  std::vector<std::string> unread_;  // of the rows that were asked for by name, last first
  std::optional<storage::RowScanner> rows_;
};

}  // namespace

Pager::Pager(catalog::SnapshotPtr snapshot, const wire::Scan& request)
    : Pager(std::make_unique<SnapshotRows>(std::move(snapshot), request), request) {}

Pager::Pager(std::unique_ptr<RowSource> rows, const wire::Scan& request)
    : rows_(std::move(rows)),
      rows_left_(request.limit.value_or(UINT64_MAX)),
      page_bytes_(is_short(request) ? max_page_bytes : first_page_bytes) {}

void Pager::prefer_whole_rows(size_t next_page_bytes) {
  whole_rows_ = true;
  page_bytes_ = std::clamp(next_page_bytes, page_bytes_, max_page_bytes);
}

bool Pager::read_ahead() {
  if (!page_) page_ = read_page();
  return ended_;
}

Batch Pager::take_page() {
  read_ahead();
  return *std::exchange(page_, std::nullopt);
}

Batch Pager::read_page() {
  const size_t page_bytes = std::exchange(page_bytes_, std::min(2 * page_bytes_, max_page_bytes));
  const size_t most_bytes = whole_rows_ ? 2 * max_page_bytes : page_bytes;
  const bool continues_row = in_row_;
  CellPageBuilder page;
  while (in_row_ || next_row()) {
    for (const std::span cells = rows_->cells(); next_cell_ < cells.size(); ++next_cell_) {
      if (page.bytes() >= most_bytes) return std::move(page).finish();
      const storage::Cell& cell = cells[next_cell_];
      page.add(
          {next_cell_ == 0 ? rows_->row() : "", cell.family, cell.qualifier, cell.timestamp, cell.value});
    }
    in_row_ = false;
    if (whole_rows_ && (continues_row || page.bytes() >= page_bytes)) break;
  }
  return std::move(page).finish();
}

bool Pager::next_row() {
  next_cell_ = 0;
  ended_ = ended_ || rows_left_-- == 0 || !rows_->next();
  in_row_ = !ended_;
  return in_row_;
}

void check_request(const catalog::Table& table, const wire::Scan& request) {
  std::ranges::for_each(request.rows, check_row_key);
  with_context([&] { return table.title(); }, [&] { check_scan(request.scan, table.schema); });
}

KeyRange range_of(const wire::Scan& request) {
  if (request.rows.empty()) return request.scan.range;
  return {*std::ranges::min_element(request.rows), *std::ranges::max_element(request.rows) + '\0'};
}

bool is_short(const wire::Scan& request) {
  if (!request.rows.empty()) return request.rows.size() <= short_scan_rows;
  const ScanSpec& scan = request.scan;
  const bool takes_every_row = scan.filters.empty() && scan.columns.empty() && scan.min_timestamp == 0 &&
                               scan.max_timestamp == timestamp_now;
  return scan.range == KeyRange::only(scan.range.start) ||
         (takes_every_row && request.limit.value_or(UINT64_MAX) <= short_scan_rows);
}

uint64_t count_rows(const catalog::SnapshotPtr& snapshot, const ScanSpec& scan, const Progress& progress) {
  const std::vector<KeyRange> pieces = storage::Filter(scan.filters).depends_on_earlier_rows()
                                           ? std::vector{scan.range}
                                           : storage::cut_range(*snapshot, scan.range, count_steps);
  storage::BatchScanner batches(snapshot, scan, {});
  uint64_t rows = 0;
  auto last_shown = std::chrono::steady_clock::now();
  for (size_t step = 0; step < pieces.size(); ++step) {
    if (const auto now = std::chrono::steady_clock::now(); now - last_shown >= progress_interval) {
      progress(step, pieces.size());
      last_shown = now;
    }
    batches.seek(pieces[step]);
    while (const std::optional<Batch> batch = batches.next()) rows += batch->selected();
  }
  return rows;
}

}  // namespace rowmill::actors
