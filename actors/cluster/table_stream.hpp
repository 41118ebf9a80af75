// The rows of a table, from one node after another. For one thread at a time.
#pragma once

#include <deque>

#include "actors/cluster/remote_pin.hpp"
#include "actors/daemon/pager.hpp"

namespace rowmill::cluster {

// For Page::version. It also tells a table from an earlier one of the same name.
inline uint64_t version_mark(const catalog::Table& table) { return table.id + table.version; }
Error scan_outdated(const catalog::Table& table);

// The number of rows that begin in a page of cells.
uint64_t rows_in(const Batch& page);

// The version of a table that one request reads, and the view that says where its regions are.
struct Reading {
  Cluster& cluster;
  ViewPtr view;
  catalog::TablePtr table;
  // Until it is set, a lost pin is thrown as `unavailable`, and the caller starts over with any version.
  bool is_under_way = false;

  // Runs `step`. If that loses a pin, it takes a newer view, and runs `pin_again` and `step`.
  void survive(const std::function<void()>& step, const std::function<void()>& pin_again);
};

// The pages of a scan of a range, as its nodes have encoded them. Its filters must not remember earlier rows.
class RangeStream {
 public:
  // Regions are pinned as they are reached, a few at first, unless pin_rest() is called.
  RangeStream(Reading& reading, wire::Scan request);

  void pin_rest();
  // It may be false although no row is left.
  bool ended() const { return parts_.empty() && !unpinned_; }
  // Pages that hold whole rows. None at the end.
  std::vector<Batch> next();

 private:
  // Adjacent regions of one node.
  struct Part {
    KeyRange range;
    RemotePinPtr pin;
  };

  void pin(size_t most_regions);
  void open_cursor();
  std::vector<Batch> read();
  void pass(const Batch& page);

  Reading& reading_;
  wire::Scan unread_;       // its range and limit shrink with each row
  std::deque<Part> parts_;  // in the scan's order
  std::optional<KeyRange> unpinned_;
  std::optional<Cursor> cursor_;  // on the first part
  size_t regions_to_pin_ = 2;
  size_t page_bytes_ = actors::first_page_bytes;
};

// Takes pages apart again.
class PagedRows : public actors::RowSource {
 public:
  // Returns pages that hold whole rows, and none at the end.
  using Supply = std::function<std::vector<Batch>()>;

  explicit PagedRows(Supply supply) : supply_(std::move(supply)) {}

  bool next() override;
  std::string_view row() const override { return row_; }
  std::span<const storage::Cell> cells() const override { return cells_; }

 protected:
  std::vector<storage::Cell>& own_cells() { return cells_; }

 private:
  Supply supply_;
  std::vector<Batch> pages_;
  size_t page_ = 0;
  uint32_t cell_ = 0;
  std::string_view row_;
  std::vector<storage::Cell> cells_;
};

// The result of any scan or multi-get that has passed check_request.
class TableScan final : public actors::Pages {
 public:
  // Reads the first page. If that throws `unavailable`, make another with a newer view. Later pages come
  // from the same version of the table, whichever nodes are lost, or not at all.
  TableScan(Cluster& cluster, ViewPtr view, catalog::TablePtr table, wire::Scan request);

  bool read_ahead() override;
  Batch take_page() override;
  uint64_t version() const override { return version_mark(*reading_.table); }

 private:
  void start_range(wire::Scan request);

  Reading reading_;
  std::optional<RangeStream> stream_;
  std::optional<actors::Pager> pager_;  // unless the stream's pages are passed on as they are
  std::deque<Batch> ready_;
};

}  // namespace rowmill::cluster
