#include "plugins/gateways/thrift/rows.hpp"

#include <fmt/format.h>

#include <deque>

namespace rowmill::thrift {
namespace {

// Field headers, lengths and numbers.
constexpr size_t overhead_bytes = 40;
constexpr size_t most_lookups_in_flight = 32;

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

const std::string* RowReader::peek() {
  const PageCell* cell = next_cell();
  if (cell != nullptr && !cell->row.empty()) row_ = cell->row;
  return cell == nullptr ? nullptr : &row_;
}

void RowReader::take(Rows& into, size_t most_bytes, size_t most_cells) {
  Rows::Row row{*peek(), into.cells.size()};
  into.bytes += row.key.size() + overhead_bytes;
  const PageCell* cell = next_cell();
  do {
    if (into.pages.empty() || into.pages.back() != page_.owner) into.pages.push_back(page_.owner);
    into.cells.push_back(*cell);
    into.bytes += cell->family.size() + cell->qualifier.size() + cell->value.size() + overhead_bytes;
    if (into.bytes > most_bytes) {
      throw Error(ErrorCode::invalid,
                  fmt::format("the reply is over the limit of {} bytes at row {}; ask for fewer rows or "
                              "columns, scan in batches of cells, or raise thrift-max-message",
                              most_bytes, quote(row.key)));
    }
    cell_.reset();
    cell = next_cell();
    row.partial = cell != nullptr && cell->row.empty();
  } while (row.partial && --most_cells != 0);
  row.end = into.cells.size();
  into.rows.push_back(std::move(row));
}

Rows look_up(client::Connection& link, const std::string& table, std::vector<Lookup> lookups,
             size_t most_bytes) {
  Rows found;
  std::deque<std::pair<std::vector<std::string>, client::Pending<wire::Page>>> in_flight;
  const auto take_oldest = [&] {
    RowReader reader(link, in_flight.front().second.wait());
    for (const std::string& wanted : in_flight.front().first) {
      if (const std::string* next = reader.peek(); next != nullptr && *next == wanted) {
        reader.take(found, most_bytes);
      } else {
        found.rows.emplace_back();
      }
    }
    in_flight.pop_front();
  };
  for (Lookup& lookup : lookups) {
    if (lookup.rows.empty()) continue;
    wire::Scan request{table, std::move(lookup.what), std::nullopt, std::move(lookup.rows)};
    auto reply = link.send(request);
    in_flight.emplace_back(std::move(request.rows), std::move(reply));
    if (in_flight.size() == most_lookups_in_flight) take_oldest();
  }
  while (!in_flight.empty()) take_oldest();
  return found;
}

}  // namespace rowmill::thrift
