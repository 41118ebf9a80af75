#include "tests/storage/workload.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace rowmill::test {

TableModel::Versions TableModel::visible(const Column& column, int64_t now) const {
  const auto found = columns_.find(column);
  if (found == columns_.end()) return {};
  const Family& family = schema_.at(std::get<1>(column));
  Versions versions;
  for (const auto& [timestamp, value] : found->second) {
    const bool expired = family.ttl_seconds && timestamp < now - int64_t{*family.ttl_seconds} * 1000;
    if (!expired || versions.size() < family.min_versions) versions[timestamp] = value;
  }
  return versions;
}

void TableModel::mutate(const std::string& row, const Mutation& mutation, int64_t now) {
  const Column target{row, mutation.family, mutation.qualifier};
  int64_t timestamp = mutation.timestamp == timestamp_now ? now : mutation.timestamp;
  if (mutation.kind == CellKind::put) {
    Versions& versions = columns_[target];
    versions[timestamp] = mutation.value;
    if (versions.size() > schema_.at(mutation.family).versions) versions.erase(std::prev(versions.end()));
    return;
  }
  if (mutation.kind == CellKind::delete_version && mutation.timestamp == timestamp_now) {
    const Versions versions = visible(target, now);
    if (versions.empty()) return;
    timestamp = versions.begin()->first;
  }
  const bool wide =
      mutation.kind == CellKind::delete_family || mutation.kind == CellKind::delete_family_version;
  const bool exact =
      mutation.kind == CellKind::delete_version || mutation.kind == CellKind::delete_family_version;
  for (auto& [column, versions] : columns_) {
    const bool in_family = mutation.family.empty() || mutation.family == std::get<1>(column);
    if (wide ? std::get<0>(column) != row || !in_family : column != target) continue;
    std::erase_if(versions, [&](const auto& version) {
      return exact ? version.first == timestamp : version.first <= timestamp;
    });
  }
}

RowResult TableModel::operate(const RowOperation& operation, int64_t now) {
  RowResult result{operation.row};
  int64_t default_timestamp = now;
  if (const std::optional<Condition>& condition = operation.condition) {
    // The workload asks only whether a cell is absent, or present.
    const Versions tested = visible({operation.row, condition->family, condition->qualifier}, now);
    if (!tested.empty()) default_timestamp = std::max(now, tested.begin()->first);
    result.applied = tested.empty() == (condition->relation == Relation::equal);
    if (!result.applied) return result;
  }
  for (Mutation mutation : operation.mutations) {
    if (mutation.timestamp == timestamp_now && mutation.kind != CellKind::delete_version)
      mutation.timestamp = default_timestamp;
    mutate(operation.row, mutation, now);
  }
  for (const Update& update : operation.updates) {
    const Versions old = visible({operation.row, update.family, update.qualifier}, now);
    std::string value = old.empty() ? "" : old.begin()->second;
    value = update.kind == UpdateKind::append
                ? value.append(update.suffix)
                : stored_long((old.empty() ? 0 : from_stored<int64_t>(value.data())) + update.amount);
    const int64_t timestamp = old.empty() ? now : std::max(now, old.begin()->first);
    mutate(operation.row, {CellKind::put, update.family, update.qualifier, timestamp, value}, now);
    result.values.push_back(value);
  }
  return result;
}

void TableModel::change_schema(const Schema& next, int64_t now) {
  const bool purges = std::ranges::any_of(next.families, [&](const Family& family) {
    const Family* old = schema_.find(family.name);
    return old != nullptr ? *old != family : dropped_families_.contains(family.name);
  });
  for (const Family& family : schema_.families) {
    if (next.find(family.name) == nullptr) dropped_families_.insert(family.name);
  }
  std::erase_if(columns_,
                [&](const auto& column) { return next.find(std::get<1>(column.first)) == nullptr; });
  for (auto& [column, versions] : columns_) {
    if (purges) versions = visible(column, now);
    while (versions.size() > next.at(std::get<1>(column)).versions) versions.erase(std::prev(versions.end()));
  }
  schema_ = next;
}

Rows TableModel::read(int64_t now) const {
  Rows rows;
  for (const auto& [column, stored] : columns_) {
    const auto& [row, family, qualifier] = column;
    for (const auto& [timestamp, value] : visible(column, now)) {
      rows[row] += describe(family, qualifier, timestamp, value);
    }
  }
  return rows;
}

Schema Workload::first_schema() {
  return {{{.name = "f", .versions = 2}, {.name = "g", .versions = 3, .min_versions = 1, .ttl_seconds = 2}}};
}

Workload::Workload(FakeEnvironment& disk, std::function<void(const Expectation&)> observe)
    : observe_(std::move(observe)), model_(first_schema()), table_(disk, options(), first_schema()) {}

void Workload::expect(const Expectation& expectation) const {
  if (observe_) observe_(expectation);
}

void Workload::step(uint64_t seed) {
  random_.seed(seed);
  const std::vector<RegionId> names = table_.store->regions();
  table_.region = names[pick(names.size())];
  const std::function<void()> rare[] = {
      [&] { table_.flush(); },  [&] { table_.compact(); },
      [&] { table_.reopen(); }, [&] { table_.disk.now += 500 * static_cast<int64_t>(1 + pick(3)); },
      [&] { commit(); },        [&] { commit(); },
      [&] { retry(); },         [&] { split(); },
      [&] { change_schema(); }};
  pick(2) == 0 ? write() : rare[pick(std::size(rare))]();
  expect({model_});
  const Rows expected = model_.read(table_.disk.now);
  if (const Rows found = table_.read(); found != expected) {
    throw std::logic_error(fmt::format("the store has\n{}\nand the model has\n{}", found, expected));
  }
  if (const auto warnings = table_.warnings(); !warnings.empty()) throw std::logic_error(warnings.front());
}

int64_t Workload::any_timestamp() {
  return pick(3) == 0 ? timestamp_now : table_.disk.now + 500 * (static_cast<int64_t>(pick(7)) - 5);
}

Mutation Workload::any_put() {
  return {CellKind::put, any_family(), pick(2) == 0 ? "" : "q", any_timestamp(), std::to_string(pick(1000))};
}

Mutation Workload::any_mutation() {
  Mutation mutation = any_put();
  if (pick(3) != 0) return mutation;
  constexpr CellKind deletes[] = {CellKind::delete_version, CellKind::delete_column, CellKind::delete_family,
                                  CellKind::delete_family_version};
  const size_t kind = pick(std::size(deletes));
  const bool wide = kind >= 2;
  return {deletes[kind], wide && pick(2) == 0 ? "" : mutation.family, wide ? "" : mutation.qualifier,
          mutation.timestamp};
}

RowOperation Workload::any_operation() {
  RowOperation operation{any_row()};
  if (pick(5) == 0)
    operation.condition = {any_family(), "q", pick(2) == 0 ? Relation::equal : Relation::not_equal};
  for (uint64_t left = 1 + pick(3); left > 0; --left) operation.mutations.push_back(any_mutation());
  if (pick(4) == 0) operation.updates.push_back({UpdateKind::increment, any_family(), "counter", 1});
  if (pick(6) == 0) operation.updates.push_back({UpdateKind::append, any_family(), "q", 0, "+"});
  return operation;
}

std::vector<RowResult> Workload::send(const Harness& table, const Request& request) {
  // The oldest name of each row's region, so that requests also reach regions that have been split.
  std::map<RegionId, std::vector<size_t>> shares;
  for (size_t index = 0; index < request.operations.size(); ++index) {
    const auto has_row = [&](const storage::RegionPart& part) {
      return part.range.contains(request.operations[index].row);
    };
    const std::vector<RegionId> names = table.store->regions();
    shares[*std::ranges::find_if(names, [&](RegionId id) {
      return std::ranges::any_of(table.store->parts(id), has_row);
    })].push_back(index);
  }
  std::vector<RowResult> results(request.operations.size());
  for (const auto& [region, indexes] : shares) {
    std::vector<RowOperation> share;
    for (const size_t index : indexes) share.push_back(request.operations[index]);
    const std::vector<RowResult> answers = table.start(region, share, request.id).get();
    for (size_t place = 0; place < indexes.size(); ++place) results[indexes[place]] = answers.at(place);
  }
  return results;
}

void Workload::write() {
  Request request{{.client = 1 + pick(2), .number = requests_.size() + 1}};
  const TableModel before = model_;
  for (uint64_t left = 1 + pick(4); left > 0; --left) {
    request.results.push_back(
        model_.operate(request.operations.emplace_back(any_operation()), table_.disk.now));
  }
  expect({before, model_, request});
  if (send(table_, request) != request.results) throw std::logic_error("a write had other results");
  requests_.push_back(std::move(request));
}

void Workload::retry() {
  if (requests_.empty()) return;
  const Request& request = requests_[pick(requests_.size())];
  if (send(table_, request) != request.results) throw std::logic_error("a retry had other results");
}

void Workload::commit() {
  const CommitId commit = ++commits_;
  storage::Attachment attachment{.regions = table_.part_ids(), .replace = pick(5) == 0};
  TableModel after = model_;
  if (attachment.replace) after.clear();
  for (uint64_t left = pick(3); left > 0; --left) {
    std::vector<RowMutations> rows;
    for (const std::string& row : std::set{any_row(), any_row(), any_row()}) {
      after.mutate(row, rows.emplace_back(RowMutations{row, {any_put()}}).mutations.front(), table_.disk.now);
    }
    attachment.segments.push_back(table_.write_segment(commit, rows));
  }
  table_.store->prepare(commit, {&attachment, 1});
  if (pick(3) == 0) table_.flush();
  if (pick(3) == 0) table_.reopen();
  if (pick(5) == 0) return table_.store->abort(commit);
  model_ = after;
  expect({.acknowledged = model_, .decided = commit});
  table_.store->attach(commit);
}

void Workload::split() {
  const std::string row = any_row();
  for (const storage::RegionPart& part : table_.parts()) {
    if (part.range.contains(row) && row != part.range.start) table_.store->split(part.region, row);
  }
  if (pick(2) == 0) return;
  std::vector<RegionId> old_names = table_.store->regions();
  for (const RegionId part : table_.part_ids()) std::erase(old_names, part);
  table_.store->drop_regions(old_names);
}

void Workload::change_schema() {
  Schema next = model_.schema();
  if (next.families.size() == 2 && pick(4) == 0) {
    next.families.pop_back();
  } else {
    Family& family = next.ensure(pick(2) == 0 ? "f" : "g");
    family.versions = static_cast<uint32_t>(1 + pick(3));
    family.min_versions = static_cast<uint32_t>(pick(2));
    family.ttl_seconds = pick(2) == 0 ? std::nullopt : std::optional<uint32_t>(1 + pick(3));
  }
  table_.store->change_schema(table_.part_ids(), next, [&] {
    model_.change_schema(next, table_.disk.now);
    table_.schema = next;
    expect({model_});
  });
}

}  // namespace rowmill::test
