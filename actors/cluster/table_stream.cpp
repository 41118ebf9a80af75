#include "actors/cluster/table_stream.hpp"

#include <algorithm>
#include <set>

#include "kernel/base/cell_page.hpp"
#include "storage/filter/filter.hpp"
#include "storage/scan/row_scanner.hpp"

namespace rowmill::cluster {
namespace {

// Applies filters that remember earlier rows, which no node sees all of, to rows with all their versions.
class FilteredRows final : public PagedRows {
 public:
  FilteredRows(Supply supply, storage::Filter filter, uint32_t versions)
      : PagedRows(std::move(supply)), filter_(std::move(filter)), versions_(versions) {}

  bool next() override {
    using Verdict = storage::Filter::Verdict;
    while (PagedRows::next()) {
      const Verdict verdict = filter_.apply(row(), own_cells());
      if (verdict == Verdict::stop) break;
      if (verdict == Verdict::drop) continue;
      storage::limit_versions(own_cells(), versions_);
      return true;
    }
    return false;
  }

 private:
  storage::Filter filter_;
  uint32_t versions_;
};

// The rows of a multi-get in the order of its list. All nodes are asked at once, for a stretch of it.
class NamedRows final : public actors::RowSource {
 public:
  NamedRows(Reading& reading, const wire::Scan& request)
      : reading_(reading), scan_(request.scan), rows_(request.rows) {
    pin();
  }

  bool next() override {
    reading_.survive([this] { find_row(); }, [this] { pin(); });
    return found_ != nullptr;
  }

  std::string_view row() const override { return found_->rows.row(); }
  std::span<const storage::Cell> cells() const override { return found_->rows.cells(); }

 private:
  // What one node has of the stretch.
  struct Share {
    Share(RemotePinPtr pin, wire::Scan request)
        : cursor(std::move(pin), std::move(request), actors::max_page_bytes), rows([this] {
            std::vector<Batch> pages;
            while (pages.empty() && !cursor.ended()) pages = cursor.next();
            return pages;
          }) {}

    Cursor cursor;
    PagedRows rows;
    bool row_waits = false;  // the one that `rows` is on has not been returned
  };

  NodeId node_of(std::string_view row) const {
    const catalog::Table& table = *reading_.table;
    return primary_of(*reading_.view, table, table.regions[table.region_of(row)].id);
  }

  void pin() {
    shares_.clear();
    stretch_end_ = passed_;
    const catalog::Table& table = *reading_.table;
    std::set<size_t> indexes;
    for (const std::string& row : std::span(rows_).subspan(passed_)) indexes.insert(table.region_of(row));
    std::vector<RegionId> regions;
    regions.reserve(indexes.size());
    for (const size_t index : indexes) regions.push_back(table.regions[index].id);
    pins_ = pin_primaries(reading_.cluster, *reading_.view, table, regions);
  }

  void ask_for_stretch() {
    for (auto& [node, share] : shares_) share.rows.next();  // a pin has one scan at a time
    shares_.clear();
    std::map<NodeId, std::vector<std::string>> lists;
    constexpr size_t key_overhead = 256;
    for (size_t bytes = 0; stretch_end_ < rows_.size() && bytes < actors::max_page_bytes; ++stretch_end_) {
      const std::string& row = rows_[stretch_end_];
      lists[node_of(row)].push_back(row);
      bytes += row.size() + key_overhead;
    }
    for (auto& [node, list] : lists)
      shares_.try_emplace(node, pins_.at(node), wire::Scan{.scan = scan_, .rows = std::move(list)});
  }

  void find_row() {
    for (found_ = nullptr; found_ == nullptr && passed_ < rows_.size(); ++passed_) {
      if (passed_ == stretch_end_) ask_for_stretch();
      Share& share = shares_.at(node_of(rows_[passed_]));
      share.row_waits = share.row_waits || share.rows.next();
      if (!share.row_waits || share.rows.row() != rows_[passed_]) continue;
      share.row_waits = false;
      found_ = &share;
    }
  }

  Reading& reading_;
  ScanSpec scan_;
  std::vector<std::string> rows_;
  size_t passed_ = 0;
  size_t stretch_end_ = 0;
  std::map<NodeId, RemotePinPtr> pins_;
  std::map<NodeId, Share> shares_;
  const Share* found_ = nullptr;
};

}  // namespace

Error scan_outdated(const catalog::Table& table) {
  return {ErrorCode::conflict, "the scan lost its snapshot with a node, and " + table.title() +
                                   " has been changed since the scan began; scan again"};
}

uint64_t rows_in(const Batch& page) {
  uint64_t rows = 0;
  for (uint32_t cell = 0; cell < page.rows; ++cell) rows += value_at(page.columns[0], cell).empty() ? 0 : 1;
  return rows;
}

void Reading::survive(const std::function<void()>& step, const std::function<void()>& pin_again) {
  try {
    return step();
  } catch (const Error& failure) {
    if (!is_under_way || failure.code() != ErrorCode::unavailable) throw;
  }
  cluster.persist([&](const ViewPtr& latest) {
    catalog::TablePtr current = latest->table(table->id);
    if (!current || current->version != table->version) throw scan_outdated(*table);
    view = latest;
    table = std::move(current);
    pin_again();
    step();
  });
}

RangeStream::RangeStream(Reading& reading, wire::Scan request)
    : reading_(reading), unread_(std::move(request)) {
  if (unread_.limit != 0) unpinned_ = unread_.scan.range;
}

void RangeStream::pin_rest() {
  if (unpinned_) pin(SIZE_MAX);
}

std::vector<Batch> RangeStream::next() {
  std::vector<Batch> pages;
  const auto pin_again = [this] {
    cursor_.reset();
    parts_.clear();
    unpinned_ = unread_.scan.range;
    pin_rest();
  };
  while (pages.empty() && !ended()) reading_.survive([&] { pages = read(); }, pin_again);
  return pages;
}

void RangeStream::pin(size_t most_regions) {
  const catalog::Table& table = *reading_.table;
  const bool reversed = unread_.scan.reversed;
  const KeyRange range = unpinned_.value();
  const std::vector<RegionId> all = table.region_ids(range);
  const size_t count = std::min(most_regions, all.size());
  const size_t skipped = reversed ? all.size() - count : 0;
  const auto pins =
      pin_primaries(reading_.cluster, *reading_.view, table, std::span(all).subspan(skipped, count));

  std::vector<Part> parts;
  for (const auto& region : std::span(table.regions).subspan(table.region_of(range.start) + skipped, count)) {
    const RemotePinPtr& pin = pins.at(primary_of(*reading_.view, table, region.id));
    const KeyRange within = region.range.intersect(range);
    if (parts.empty() || parts.back().pin != pin) parts.push_back({within, pin});
    parts.back().range.stop = within.stop;
  }
  if (count == all.size()) {
    unpinned_.reset();
  } else {
    unpinned_ = reversed ? KeyRange{range.start, parts.front().range.start}
                         : KeyRange{parts.back().range.stop, range.stop};
  }
  if (reversed) std::ranges::reverse(parts);
  std::ranges::move(parts, std::back_inserter(parts_));
}

void RangeStream::open_cursor() {
  wire::Scan request = unread_;
  request.scan.range = parts_.front().range;
  cursor_.emplace(parts_.front().pin, std::move(request), page_bytes_);
}

std::vector<Batch> RangeStream::read() {
  if (parts_.empty() && unpinned_) pin(std::exchange(regions_to_pin_, 8 * regions_to_pin_));
  if (parts_.empty()) return {};
  if (!cursor_) open_cursor();
  std::vector<Batch> pages = cursor_->next();
  for (const Batch& page : pages) pass(page);
  if (unread_.limit == 0) {
    cursor_.reset();
    parts_.clear();
    unpinned_.reset();
  } else if (cursor_->ended()) {
    cursor_.reset();
    parts_.pop_front();
    if (!parts_.empty()) open_cursor();
  }
  return pages;
}

void RangeStream::pass(const Batch& page) {
  page_bytes_ += page.bytes();
  if (unread_.limit) *unread_.limit -= rows_in(page);
  for (uint32_t cell = page.rows; cell-- > 0;) {
    const std::string_view row = value_at(page.columns[0], cell);
    if (row.empty()) continue;
    KeyRange& range = unread_.scan.range;
    range = unread_.scan.reversed ? KeyRange{range.start, std::string(row)}
                                  : KeyRange{KeyRange::only(row).stop, range.stop};
    return;
  }
}

bool PagedRows::next() {
  if (page_ == pages_.size()) {
    pages_ = supply_();
    page_ = 0;
  }
  cells_.clear();
  for (; page_ < pages_.size(); ++page_, cell_ = 0) {
    for (; cell_ < pages_[page_].rows; ++cell_) {
      const PageCell cell = page_cell(pages_[page_], cell_);
      if (!cell.row.empty()) {
        if (!cells_.empty()) return true;
        row_ = cell.row;
      }
      storage::Cell& added = cells_.emplace_back();
      added.family = cell.family;
      added.qualifier = cell.qualifier;
      added.timestamp = cell.timestamp;
      added.value = cell.value;
    }
  }
  return !cells_.empty();
}

TableScan::TableScan(Cluster& cluster, ViewPtr view, catalog::TablePtr table, wire::Scan request)
    : reading_{cluster, std::move(view), std::move(table)} {
  if (request.rows.empty()) {
    start_range(std::move(request));
  } else {
    pager_.emplace(std::make_unique<NamedRows>(reading_, request), request);
  }
  if (!read_ahead() && stream_) stream_->pin_rest();
  reading_.is_under_way = true;
}

// A scan that may end after a few rows pins regions as it needs them, until it has filled a page.
void TableScan::start_range(wire::Scan request) {
  storage::Filter filter(request.scan.filters, request.scan.reversed);
  request.scan.range = request.scan.range.intersect(filter.bounds());
  const auto supply = [this] { return stream_->next(); };
  if (filter.depends_on_earlier_rows()) {
    ScanSpec unfiltered = request.scan;
    unfiltered.filters.clear();
    unfiltered.versions = all_versions;
    stream_.emplace(reading_, wire::Scan{.scan = std::move(unfiltered)});
    pager_.emplace(std::make_unique<FilteredRows>(supply, std::move(filter), request.scan.versions), request);
  } else if (request.limit.value_or(UINT64_MAX) <= actors::short_scan_rows) {
    pager_.emplace(std::make_unique<PagedRows>(supply), request);
    stream_.emplace(reading_, std::move(request));
  } else {
    stream_.emplace(reading_, std::move(request)).pin_rest();
  }
}

bool TableScan::read_ahead() {
  if (pager_) return pager_->read_ahead();
  if (ready_.empty()) std::ranges::move(stream_->next(), std::back_inserter(ready_));
  if (ready_.empty()) ready_.push_back(CellPageBuilder().finish());
  return ready_.size() == 1 && stream_->ended();
}

Batch TableScan::take_page() {
  if (pager_) return pager_->take_page();
  read_ahead();
  Batch page = std::move(ready_.front());
  ready_.pop_front();
  return page;
}

}  // namespace rowmill::cluster
