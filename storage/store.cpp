#include "storage/store.hpp"

#include <fmt/format.h>

#include "storage/region_changes.hpp"
#include "storage/replication/replica_store.hpp"
#include "storage/scan/shipping.hpp"
#include "storage/store_state.hpp"

namespace rowmill::storage {

Store::Store(Environment& environment, const std::filesystem::path& folder, StoreOptions options)
    : state_(std::make_unique<StoreState>(environment, folder, std::move(options))) {}

Store::~Store() = default;

ReplicaStore Store::replicas() { return ReplicaStore(*state_); }

std::vector<RegionId> Store::regions() const { return state_->regions.names(); }

std::vector<RegionId> Store::create_regions(std::span<const KeyRange> ranges) {
  std::vector<RegionId> ids;
  state_->commit([&](Buffer& out) { ids = record_create(state_->regions, ranges, out); });
  return ids;
}

void Store::drop_regions(std::span<const RegionId> regions) {
  state_->commit([&](Buffer& out) { record_drop(state_->regions, regions, out); });
  state_->upkeep.note_garbage();
}

void Store::set_schema(std::span<const RegionId> regions, const Schema& schema) {
  state_->regions.set_schema(regions, schema);
}

void Store::change_schema(std::span<const RegionId> regions, const Schema& schema,
                          const std::function<void()>& publish) {
  const std::lock_guard lock(state_->reshaping);
  std::set<RegionId> purged;
  std::map<RegionId, std::vector<std::string>> dropped;
  for (const Region& part : state_->regions.views(regions)) {
    if (!part.schema) throw Error(ErrorCode::conflict, fmt::format("region {} has no schema", part.head.id));
    if (part.could_revive(schema)) purged.insert(part.head.id);
    if (auto names = part.families_missing_from(schema); !names.empty()) {
      dropped[part.head.id] = std::move(names);
    }
  }
  state_->commit([&](Buffer& out) {
    for (const auto& [part, names] : dropped) record_dropped_families(state_->regions, part, names, out);
  });
  state_->hold_writes(purged);
  const std::optional<Error> failure = attempt([&] {
    Waiter waiter;
    for (const RegionId part : purged) {
      state_->after_writes({.region = part, .done = waiter.completion(), .only_visible = true},
                           &Upkeep::compact);
    }
    waiter.wait();
    publish();
    set_schema(regions, schema);
  });
  state_->hold_writes({});
  if (failure) throw Error(*failure);
}

std::vector<RegionPart> Store::split(RegionId region, const std::optional<std::string>& row) {
  const std::lock_guard lock(state_->reshaping);
  with_context(fmt::format("cannot split region {}", region), [&] {
    const std::string first_upper_row = row ? *row : middle_row(region);
    check_row_key(first_upper_row);
    state_->commit([&](Buffer& out) { record_split(state_->regions, region, first_upper_row, out); });
  });
  return parts(region);
}

std::string Store::middle_row(RegionId region) const {
  const TableSnapshot table{.regions = snapshot({&region, 1})};
  // Cuts are approximate, so the middle one of many is nearer to the middle than a single one.
  const std::vector<KeyRange> pieces = cut_range(table, {}, 16);
  if (pieces.size() < 2) throw Error(ErrorCode::conflict, "it has too few rows; name a row to split at");
  return pieces[pieces.size() / 2].start;
}

std::vector<RegionPart> Store::parts(RegionId region) const {
  std::vector<RegionPart> result;
  for (RegionHead& head : state_->regions.heads(region)) result.push_back({head.id, std::move(head.range)});
  return result;
}

void Store::write(RegionId region, RequestId request, std::vector<RowMutations> rows, Completion done) {
  state_->write(
      region,
      [&resolver = state_->resolver, region, request, rows = std::move(rows)](Buffer& group) {
        return resolver.resolve(region, request, rows, group);
      },
      std::move(done));
}

void Store::write(RegionId region, RequestId request, std::vector<RowOperation> operations,
                  ResultsCompletion done) {
  const auto results = std::make_shared<std::vector<RowResult>>();
  state_->write(
      region,
      [&resolver = state_->resolver, region, request, operations = std::move(operations),
       results](Buffer& group) { return resolver.resolve(region, request, operations, *results, group); },
      [results, done = std::move(done)](const std::optional<Error>& failure) {
        done(failure, failure ? std::vector<RowResult>() : std::move(*results));
      });
}

std::vector<RegionSnapshot> Store::snapshot(std::span<const RegionId> regions) const {
  return state_->regions.snapshot(regions);
}

RegionStats Store::stats(RegionId region) const {
  RegionStats stats;
  for (const Region& part : state_->regions.views({&region, 1})) {
    for (const StoredLayer& layer : part.layers) stats.segments += layer.file ? 1 : 0;
    stats.segment_bytes += part.segment_bytes(part.layers);
    stats.memtable_bytes += part.memtable_bytes();
  }
  return stats;
}

void Store::flush(RegionId region, Completion done) {
  state_->after_writes({region, std::move(done)}, &Upkeep::flush);
}

void Store::compact(RegionId region, Completion done) {
  state_->after_writes({region, std::move(done)}, &Upkeep::compact);
}

std::filesystem::path Store::segment_folder() const { return state_->files.segments().folder(); }

std::string Store::segment_prefix(CommitId commit) { return SegmentFiles::commit_prefix(commit); }

void Store::prepare(CommitId commit, std::span<const Attachment> attachments) {
  std::vector<StoredLayer> held;
  std::vector<OpenAttachment> opened;
  for (const Attachment& attachment : attachments) {
    opened.push_back({.regions = attachment.regions, .replace = attachment.replace});
    for (const std::string& name : attachment.segments) {
      if (!name.starts_with(segment_prefix(commit)) || name.find('/') != std::string::npos) {
        throw Error(ErrorCode::invalid, fmt::format("{} is not a file of commit {}", quote(name), commit));
      }
      opened.back().segments.push_back(
          held.emplace_back(StoredLayer::open(state_->files.segments(), name)).entry);
    }
  }
  if (!held.empty()) state_->files.environment().sync_folder(segment_folder());
  state_->commit([&](Buffer& out) { record_prepare(state_->regions, commit, opened, out); });
}

void Store::attach(CommitId commit) {
  state_->commit([&](Buffer& out) {
    record_attach(state_->regions, commit, state_->files.environment().now_milliseconds(), out);
  });
  state_->files.segments().discard_strays(segment_prefix(commit));
  state_->upkeep.note_garbage();
}

void Store::abort(CommitId commit) {
  state_->commit([&](Buffer& out) { record_abort(state_->regions, commit, out); });
  state_->files.segments().discard_strays(segment_prefix(commit));
  state_->files.segments().remove_garbage();
}

std::vector<CommitId> Store::undecided() const { return state_->regions.undecided(); }

std::vector<std::string> Store::check() { return state_->files.verify(); }

}  // namespace rowmill::storage
