// Rows on their way to a client. Their bytes stay in the pages that the daemon sent.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/library/client.hpp"

namespace rowmill::thrift {

// What a reply may take for field headers, lengths and numbers: in each row or cell, and around them all.
inline constexpr size_t overhead_bytes = 40;
inline constexpr size_t envelope_bytes = 100;

// The part of a row that a get asks for.
struct Window {
  int32_t offset = 0;  // in the cells of each family
  int32_t limit = -1;  // negative: none
  bool existence_only = false;

  bool operator==(const Window&) const = default;
};

// The content of one reply.
struct Rows {
  struct Row {
    std::string key;
    size_t begin = 0;  // its cells
    size_t end = 0;
    bool partial = false;  // the next result has more of this row
    bool exists = false;   // after take_window(): whether the window has a cell
  };

  std::span<const PageCell> cells_of(const Row& row) const {
    return std::span(cells).subspan(row.begin, row.end - row.begin);
  }

  std::vector<Row> rows;
  std::vector<PageCell> cells;
  std::vector<std::shared_ptr<const void>> pages;
  size_t bytes = 0;  // no fewer than any protocol takes for them
};

// A scan's cells, a row at a time.
class RowReader {
 public:
  RowReader(client::Connection& link, wire::Page first) : scanner_(link, std::move(first)) {}

  // The row that take() would give, or null at the end.
  const std::string* peek();
  // Adds that row, or its next `most_cells` cells. Throws once `into` is over `most_bytes`.
  void take(Rows& into, size_t most_bytes, size_t most_cells = SIZE_MAX);
  // The same for a window of that row. The rest of it takes no memory, and does not count.
  void take_window(Rows& into, size_t most_bytes, const Window& window);

 private:
  // Null at the end.
  const PageCell* next_cell();
  // Leaves the present cell. Null if that was its row's last.
  const PageCell* next_in_row();

  client::Scanner scanner_;
  Batch page_;
  uint32_t index_ = 0;
  std::optional<PageCell> cell_;  // read and not taken
  std::string row_;
};

// Gets that differ only in their row.
struct Lookup {
  ScanSpec what;
  std::vector<std::string> rows;
  Window window;
};

// A row for each that is asked for, in order. A missing one has no cells.
Rows look_up(client::Connection& link, const std::string& table, std::vector<Lookup> lookups,
             size_t most_bytes);

}  // namespace rowmill::thrift
