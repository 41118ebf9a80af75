#include "plugins/gateways/thrift/rows.hpp"

#include <fmt/format.h>

#include <array>
#include <deque>

namespace rowmill::thrift {
namespace {

constexpr size_t most_lookups_in_flight = 32;

void add_cell(Rows& into, const Rows::Row& row, const PageCell& cell, size_t most_bytes) {
  if (into.cells.size() == row.begin) into.bytes += row.key.size() + overhead_bytes;
  into.cells.push_back(cell);
  into.bytes += cell.family.size() + cell.qualifier.size() + cell.value.size() + overhead_bytes;
  if (into.bytes <= most_bytes) return;
  throw Error(ErrorCode::invalid,
              fmt::format("the reply is over the limit of {} bytes at row {}; ask for fewer rows or "
                          "columns, scan in batches of cells, or raise thrift-max-message",
                          most_bytes, quote(row.key)));
}

// So that a few cells do not keep a whole page.
PageCell copy_of(const PageCell& cell, Rows& owner) {
  const auto parts = std::make_shared<std::array<std::string, 3>>(
      std::array{std::string(cell.family), std::string(cell.qualifier), std::string(cell.value)});
  owner.pages.push_back(parts);
  return {{}, (*parts)[0], (*parts)[1], cell.timestamp, (*parts)[2]};
}

}  // namespace

const PageCell* RowReader::next_cell() {
  if (cell_) return &*cell_;
  if (index_ == page_.rows) {
    page_ = scanner_.next_page().value_or(Batch());
    index_ = 0;
    if (page_.rows == 0) return nullptr;
  }
  return &cell_.emplace(page_cell(page_, index_++));
}

const PageCell* RowReader::next_in_row() {
  cell_.reset();
  const PageCell* cell = next_cell();
  return cell != nullptr && cell->row.empty() ? cell : nullptr;
}

const std::string* RowReader::peek() {
  const PageCell* cell = next_cell();
  if (cell != nullptr && !cell->row.empty()) row_ = cell->row;
  return cell == nullptr ? nullptr : &row_;
}

void RowReader::take(Rows& into, size_t most_bytes, size_t most_cells) {
  Rows::Row row{*peek(), into.cells.size()};
  const PageCell* cell = next_cell();
  do {
    if (into.pages.empty() || into.pages.back() != page_.owner) into.pages.push_back(page_.owner);
    add_cell(into, row, *cell, most_bytes);
    cell = next_in_row();
  } while (cell != nullptr && --most_cells != 0);
  row.partial = cell != nullptr;
  row.end = into.cells.size();
  into.rows.push_back(std::move(row));
}

void RowReader::take_window(Rows& into, size_t most_bytes, const Window& window) {
  Rows::Row row{*peek(), into.cells.size()};
  std::string family;
  int64_t place = 0;  // in the window
  for (const PageCell* cell = next_cell(); cell != nullptr; cell = next_in_row(), ++place) {
    if (cell->family != family) {
      family = cell->family;
      place = -window.offset;
    }
    if (place < 0 || (window.limit >= 0 && place >= window.limit)) continue;
    row.exists = true;
    if (!window.existence_only) add_cell(into, row, copy_of(*cell, into), most_bytes);
  }
  row.end = into.cells.size();
  into.rows.push_back(std::move(row));
}

Rows look_up(client::Connection& link, const std::string& table, std::vector<Lookup> lookups,
             size_t most_bytes) {
  Rows found;
  std::deque<std::pair<Lookup, client::Pending<wire::Page>>> in_flight;
  const auto take_oldest = [&] {
    RowReader reader(link, in_flight.front().second.wait());
    const Lookup& lookup = in_flight.front().first;
    for (const std::string& wanted : lookup.rows) {
      if (const std::string* next = reader.peek(); next == nullptr || *next != wanted) {
        found.rows.emplace_back();
      } else if (lookup.window == Window()) {
        reader.take(found, most_bytes);
      } else {
        reader.take_window(found, most_bytes, lookup.window);
      }
    }
    in_flight.pop_front();
  };
  for (Lookup& lookup : lookups) {
    if (lookup.rows.empty()) continue;
    wire::Scan request{table, std::move(lookup.what), std::nullopt, std::move(lookup.rows)};
    auto reply = link.send(request);
    in_flight.emplace_back(Lookup{{}, std::move(request.rows), lookup.window}, std::move(reply));
    if (in_flight.size() == most_lookups_in_flight) take_oldest();
  }
  while (!in_flight.empty()) take_oldest();
  return found;
}

}  // namespace rowmill::thrift
