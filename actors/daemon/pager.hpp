#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "actors/catalog/catalog.hpp"
#include "kernel/wire/messages.hpp"
#include "storage/scan/row_scanner.hpp"

namespace rowmill::actors {

// Reads one snapshot for a client, a page at a time. A page may end within a row.
class Pager {
 public:
  // Throws if the request does not fit the table.
  Pager(const catalog::Catalog& catalog, const wire::Scan& request);

  // Reads the next page, unless that has been done, and returns whether it is the last.
  bool read_ahead();
  Batch take_page();

 private:
  Batch read_page();
  bool next_row();

  ScanSpec scan_;
  std::shared_ptr<const storage::TableSnapshot> snapshot_;
  std::vector<std::string> unread_;  // of the rows that were asked for by name, last first
  std::optional<storage::RowScanner> rows_;
  uint64_t rows_left_;
  size_t page_bytes_;
  std::optional<Batch> page_;
  size_t next_cell_ = 0;
  bool in_row_ = false;
  bool ended_ = false;
};

// Whether a scan reads so little that it needs no thread of its own.
bool is_short(const wire::Scan& request);

// Calls `progress` now and then with the steps that are done and their number.
uint64_t count_rows(const catalog::Catalog& catalog, const wire::CountRows& request,
                    const std::function<void(uint64_t, uint64_t)>& progress);

}  // namespace rowmill::actors
