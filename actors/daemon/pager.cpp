#include "actors/daemon/pager.hpp"

#include <algorithm>
#include <chrono>

#include "kernel/base/cell_page.hpp"
#include "storage/filter/filter.hpp"
#include "storage/scan/batch_scanner.hpp"
#include "storage/scan/shipping.hpp"

namespace rowmill::actors {
namespace {

// A long scan's pages start small and double, since its reader may want only a few rows.
constexpr size_t first_page_bytes = size_t{32} << 10;
constexpr size_t max_page_bytes = size_t{1} << 20;
constexpr size_t short_scan_rows = 1000;
constexpr size_t count_steps = 100;
constexpr std::chrono::milliseconds progress_interval{100};

std::shared_ptr<const storage::TableSnapshot> pin(const catalog::Catalog& catalog, std::string_view name,
                                                  const ScanSpec& scan) {
  const catalog::TablePtr table = catalog.usable(name);
  with_context([&] { return table->title(); }, [&] { check_scan(scan, table->schema); });
  return catalog.snapshot(*table, scan.range);
}

}  // namespace

Pager::Pager(const catalog::Catalog& catalog, const wire::Scan& request)
    : scan_(request.scan),
      unread_(request.rows.rbegin(), request.rows.rend()),
      rows_left_(request.limit.value_or(UINT64_MAX)),
      page_bytes_(is_short(request) ? max_page_bytes : first_page_bytes) {
  if (!unread_.empty()) {
    std::ranges::for_each(unread_, check_row_key);
    scan_.range = {*std::ranges::min_element(unread_), *std::ranges::max_element(unread_) + '\0'};
  }
  snapshot_ = pin(catalog, request.table, scan_);
  if (unread_.empty()) rows_.emplace(snapshot_, scan_);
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
  CellPageBuilder page;
  while (in_row_ || next_row()) {
    for (const std::span cells = rows_->cells(); next_cell_ < cells.size(); ++next_cell_) {
      if (page.bytes() >= page_bytes) return std::move(page).finish();
      const storage::Cell& cell = cells[next_cell_];
      page.add(
          {next_cell_ == 0 ? rows_->row() : "", cell.family, cell.qualifier, cell.timestamp, cell.value});
    }
    in_row_ = false;
  }
  return std::move(page).finish();
}

bool Pager::next_row() {
  next_cell_ = 0;
  ended_ = ended_ || rows_left_-- == 0;
  while (!ended_ && !(rows_ && rows_->next())) {
    ended_ = unread_.empty();
    if (ended_) break;
    scan_.range = KeyRange::only(unread_.back());
    unread_.pop_back();
    rows_.emplace(snapshot_, scan_);
  }
  in_row_ = !ended_;
  return in_row_;
}

bool is_short(const wire::Scan& request) {
  if (!request.rows.empty()) return request.rows.size() <= short_scan_rows;
  const ScanSpec& scan = request.scan;
  const bool takes_every_row = scan.filters.empty() && scan.columns.empty() && scan.min_timestamp == 0 &&
                               scan.max_timestamp == timestamp_now;
  return scan.range == KeyRange::only(scan.range.start) ||
         (takes_every_row && request.limit.value_or(UINT64_MAX) <= short_scan_rows);
}

uint64_t count_rows(const catalog::Catalog& catalog, const wire::CountRows& request,
                    const std::function<void(uint64_t, uint64_t)>& progress) {
  ScanSpec scan = request.scan;
  scan.reversed = false;
  const auto snapshot = pin(catalog, request.table, scan);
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
