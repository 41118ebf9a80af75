#include "actors/daemon/cluster_writes.hpp"

#include "actors/cluster/writes.hpp"
#include "actors/daemon/write_split.hpp"

namespace rowmill::actors {

namespace {

using cluster::Writes;

template <class Row>
std::vector<Writes::Part> parts_of(const catalog::Table& table, std::vector<Row> rows,
                                   void (*check)(const Row&, const Schema&),
                                   std::vector<Row> storage::WriteContent::* member) {
  std::vector<Writes::Part> parts;
  for (auto& [index, part] : split_by_region(table, std::move(rows), check)) {
    parts.push_back({.region = table.regions[index].id, .places = std::move(part.places)});
    parts.back().content.*member = std::move(part.rows);
  }
  return parts;
}

}  // namespace

void pass_on(cluster::Cluster& cluster, const catalog::Table& table, RequestId id,
             std::vector<RowMutations> rows, const Reply& reply) {
  struct Outcome {
    std::mutex mutex;
    size_t waiting = 0;
    bool has_applied = false;
    std::optional<Error> failure;
  };
  const auto outcome = std::make_shared<Outcome>();
  outcome->waiting = rows.size();
  const auto done = [outcome, reply](const std::vector<uint32_t>& places, std::optional<Error> failure,
                                     const std::vector<RowResult>& /*none*/) {
    const std::lock_guard lock(outcome->mutex);
    outcome->has_applied |= !failure;
    if (failure && (!outcome->failure || failure->code() == ErrorCode::unavailable))
      outcome->failure = std::move(failure);
    outcome->waiting -= places.size();
    if (outcome->waiting > 0) return;
    if (!outcome->failure) return reply.send(wire::Done{});
    if (!outcome->has_applied || outcome->failure->code() == ErrorCode::unavailable)
      return reply.fail(*outcome->failure);
    reply.fail(
        Error(ErrorCode::uncertain, outcome->failure->what()).within("only some of the rows were written"));
  };
  cluster.writes().submit(
      table, id, parts_of(table, std::move(rows), check_mutations, &storage::WriteContent::rows), done);
}

void pass_on(cluster::Cluster& cluster, const catalog::Table& table, RequestId id,
             std::vector<RowOperation> operations, const Reply& reply) {
  const ResultGatherer gatherer(reply, operations.size());
  const auto done = [gatherer](const std::vector<uint32_t>& places, const std::optional<Error>& failure,
                               std::vector<RowResult> results) {
    gatherer.part(places)(failure, std::move(results));
  };
  cluster.writes().submit(
      table, id, parts_of(table, std::move(operations), check_operation, &storage::WriteContent::operations),
      done);
}

}  // namespace rowmill::actors
