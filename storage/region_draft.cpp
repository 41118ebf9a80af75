#include "storage/region_draft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "storage/memtable.hpp"
#include "storage/scan/row_scanner.hpp"

namespace rowmill::storage {
namespace {

constexpr size_t max_written_bytes = size_t{64} << 20;

bool relates(std::string_view left, Relation relation, std::string_view right) {
  switch (relation) {
    case Relation::equal:
      return left == right;
    case Relation::not_equal:
      return left != right;
    case Relation::less:
      return left < right;
    case Relation::less_or_equal:
      return left <= right;
    case Relation::greater:
      return left > right;
    default:
      return left >= right;
  }
}

std::string incremented(const std::string* stored, int64_t amount) {
  if (stored != nullptr && stored->size() != sizeof(int64_t)) {
    throw Error(ErrorCode::invalid,
                fmt::format("cannot increment a value of {} bytes; a counter has 8", stored->size()));
  }
  Buffer sum;
  append_stored(
      sum, (stored != nullptr ? from_stored<uint64_t>(stored->data()) : 0) + static_cast<uint64_t>(amount));
  return std::string(sum.view());
}

}  // namespace

RegionDraft::RegionDraft(RegionHead head, const RegionSet& regions, Buffer& group)
    : head_(std::move(head)), regions_(regions), group_(group) {}

void RegionDraft::begin(int64_t now) {
  now_ = now;
  head_.timestamp = std::max(head_.timestamp, now);
}

void RegionDraft::mutate(std::string_view row, std::span<const Mutation> mutations) {
  if (mutations.empty()) return;
  if (const auto updated = updated_.find(row); updated != updated_.end()) updated_.erase(updated);
  for (const Mutation& mutation : mutations) {
    const int64_t timestamp = mutation.timestamp == timestamp_now ? head_.timestamp : mutation.timestamp;
    if (mutation.kind == CellKind::delete_version && mutation.timestamp == timestamp_now) {
      end_row(row);
      if (const std::optional<Version> version = newest(row, mutation.family, mutation.qualifier)) {
        add(mutation.kind, mutation.family, mutation.qualifier, version->timestamp);
      }
    } else if (mutation.family.empty()) {
      for (const Family& family : applied().schema->families) add(mutation.kind, family.name, {}, timestamp);
    } else {
      add(mutation.kind, mutation.family, mutation.qualifier, timestamp, mutation.value);
    }
  }
  end_row(row);
}

RowResult RegionDraft::operate(const RowOperation& operation) {
  RowResult result{operation.row, !operation.condition || holds(operation.row, *operation.condition)};
  if (!result.applied) return result;
  // The writes must not land behind the version that was tested, or the same test would hold again.
  std::vector<Mutation> mutations = operation.mutations;
  if (const auto& condition = operation.condition; condition && condition->filter.empty()) {
    const std::optional<Version> tested = newest(operation.row, condition->family, condition->qualifier);
    for (Mutation& mutation : mutations) {
      if (!tested || mutation.timestamp != timestamp_now || mutation.kind == CellKind::delete_version)
        continue;
      mutation.timestamp = std::max(head_.timestamp, tested->timestamp);
    }
  }
  mutate(operation.row, mutations);
  for (const Update& change : operation.updates) {
    result.values.push_back(with_context(
        [&] {
          return fmt::format("row {}, column {}", quote(operation.row),
                             quote(change.family + ":" + change.qualifier));
        },
        [&] { return update(operation.row, change); }));
    if (rows_.size() <= max_written_bytes) continue;
    throw Error(
        ErrorCode::invalid,
        fmt::format("the request would write more than {} bytes to one region, as each append writes its "
                    "whole cell again; send fewer at a time",
                    max_written_bytes));
  }
  return result;
}

void RegionDraft::finish(const RequestId& request, std::string_view results) {
  Record record{head_.next_record(RecordKind::write), results, rows_.view()};
  record.header.client = request.client;
  record.header.request = request.number;
  append_record(group_, record);
  rows_.clear();
}

// The sequences that the request took stay unused.
void RegionDraft::abandon() {
  if (!rows_.empty()) {
    updated_.clear();
    unsynced_.reset();
    readable_.reset();
  }
  rows_.clear();
  cells_.clear();
}

void RegionDraft::add(CellKind kind, std::string_view family, std::string_view qualifier, int64_t timestamp,
                      std::string_view value) {
  cells_.push_back({family, qualifier, value, timestamp, ++head_.sequence, kind});
}

void RegionDraft::end_row(std::string_view row) {
  if (cells_.empty()) return;
  append_row(rows_, row, cells_);
  if (unsynced_) unsynced_->add(row, cells_);
  cells_.clear();
}

bool RegionDraft::holds(std::string_view row, const Condition& condition) {
  if (!condition.filter.empty()) {
    return RowScanner(readable(), {.range = KeyRange::only(row), .filters = {condition.filter}}).next();
  }
  const std::optional<Version> stored = newest(row, condition.family, condition.qualifier);
  if (condition.value.empty()) {  // As in HBase, it then asks whether the cell is there, and has no order.
    return (stored && !stored->value.empty()) == (condition.relation == Relation::not_equal);
  }
  return stored && relates(condition.value, condition.relation, stored->value);
}

std::string RegionDraft::update(std::string_view row, const Update& update) {
  const std::optional<Version> old = newest(row, update.family, update.qualifier);
  std::string value = update.kind == UpdateKind::increment
                          ? incremented(old ? &old->value : nullptr, update.amount)
                          : (old ? old->value : std::string()) + update.suffix;
  check_cell_size(row, update.family, update.qualifier, value);
  // At an equal timestamp the later write wins, so the result is the newest version.
  const int64_t timestamp = std::max(head_.timestamp, old ? old->timestamp : 0);
  add(CellKind::put, update.family, update.qualifier, timestamp, value);
  end_row(row);
  updated_[std::string(row)][{update.family, update.qualifier}] = {timestamp, value};
  return value;
}

std::optional<RegionDraft::Version> RegionDraft::newest(std::string_view row, const std::string& family,
                                                        const std::string& qualifier) {
  if (const auto updated = updated_.find(row); updated != updated_.end()) {
    if (const auto column = updated->second.find({family, qualifier}); column != updated->second.end())
      return column->second;
  }
  RowScanner scanner(readable(), {.range = KeyRange::only(row), .columns = {{family, qualifier}}});
  if (!scanner.next()) return std::nullopt;
  return Version{scanner.cells().front().timestamp, std::string(scanner.cells().front().value)};
}

const Region& RegionDraft::applied() {
  if (!applied_) applied_ = regions_.find(head_.id);
  if (!applied_->schema) throw Error(ErrorCode::conflict, fmt::format("region {} has no schema", head_.id));
  return *applied_;
}

const std::shared_ptr<TableSnapshot>& RegionDraft::readable() {
  if (!readable_) {
    RegionSnapshot region = applied().snapshot(applied().layers);
    unsynced_ = std::make_shared<Memtable>();
    std::vector<Cell> cells;
    const auto take_in = [&](std::string_view rows) {
      while (!rows.empty()) {
        const std::string_view key = take_row(rows, cells);
        unsynced_->add(key, cells);
      }
    };
    for (std::string_view records = group_.view(); !records.empty();) {
      if (const Record record = take_record(records); record.header.region == head_.id) take_in(record.rows);
    }
    take_in(rows_.view());
    region.layers.push_back({.memtable = unsynced_});
    readable_ = std::make_shared<TableSnapshot>(TableSnapshot{*applied().schema, now_, {std::move(region)}});
  }
  readable_->now = now_;
  readable_->regions.front().sequence = head_.sequence;
  return readable_;
}

}  // namespace rowmill::storage
