#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "actors/catalog/catalog.hpp"
#include "kernel/wire/messages.hpp"
#include "storage/cell.hpp"

namespace rowmill::actors {

// A long scan's pages start small and double, since its reader may want only a few rows.
inline constexpr size_t first_page_bytes = size_t{32} << 10;
inline constexpr size_t max_page_bytes = size_t{1} << 20;
inline constexpr size_t short_scan_rows = 1000;

// Hears now and then of the steps that are done, and of their number.
using Progress = std::function<void(uint64_t, uint64_t)>;

// The result of a scan, a row at a time.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual bool next() = 0;
  // Valid until the next move.
  virtual std::string_view row() const = 0;
  virtual std::span<const storage::Cell> cells() const = 0;
};

// The result of a scan, a page at a time. A page may end within a row.
class Pages {
 public:
  virtual ~Pages() = default;

  // Reads the next page, unless that has been done, and returns whether it is the last.
  virtual bool read_ahead() = 0;
  virtual Batch take_page() = 0;
  // For Page::version.
  virtual uint64_t version() const { return 0; }
};

class Pager final : public Pages {
 public:
  // Throws if a filter is malformed.
  Pager(catalog::SnapshotPtr snapshot, const wire::Scan& request);
  // Of `request` it applies only the limit.
  Pager(std::unique_ptr<RowSource> rows, const wire::Scan& request);

  // Lets a page end within a row only if that row is very long, and the row's last page then ends with it.
  void prefer_whole_rows(size_t next_page_bytes);

  bool read_ahead() override;
  Batch take_page() override;
  // Of the page that was read last.
  bool ends_within_row() const { return in_row_; }

 private:
  Batch read_page();
  bool next_row();

  std::unique_ptr<RowSource> rows_;
  uint64_t rows_left_;
  size_t page_bytes_;
  std::optional<Batch> page_;
  size_t next_cell_ = 0;
  bool whole_rows_ = false;
  bool in_row_ = false;
  bool ended_ = false;
};

// Throws if the request does not fit the table.
void check_request(const catalog::Table& table, const wire::Scan& request);
// It holds every row that the request may read.
KeyRange range_of(const wire::Scan& request);
// Whether a scan reads so little that it needs no thread of its own.
bool is_short(const wire::Scan& request);

// `scan` is not reversed.
uint64_t count_rows(const catalog::SnapshotPtr& snapshot, const ScanSpec& scan, const Progress& progress);

}  // namespace rowmill::actors
