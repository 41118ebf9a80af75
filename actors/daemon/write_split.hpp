// Cutting a client's writes into a part for each region, and putting the regions' results together again.
#pragma once

#include <map>
#include <vector>

#include "actors/catalog/table.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::actors {

template <class Row>
struct WritePart {
  std::vector<Row> rows;
  std::vector<uint32_t> places;  // of each in the request
};

// By the region's index in the table. Throws, naming the table, unless each row passes `check`.
template <class Row>
std::map<size_t, WritePart<Row>> split_by_region(const catalog::Table& table, std::vector<Row> rows,
                                                 void (*check)(const Row&, const Schema&)) {
  std::map<size_t, WritePart<Row>> parts;
  for (uint32_t place = 0; place < rows.size(); ++place) {
    with_context([&] { return table.title(); }, [&] { check(rows[place], table.schema); });
    WritePart<Row>& part = parts[table.region_of(rows[place].row)];
    part.places.push_back(place);
    part.rows.push_back(std::move(rows[place]));
  }
  return parts;
}

// Answers with Results once each of a request's operations has its result or its failure.
class ResultGatherer {
 public:
  ResultGatherer(Reply reply, size_t operations);

  // The completion for the operations at `places`.
  storage::ResultsCompletion part(std::vector<uint32_t> places) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rowmill::actors
