#include "storage/replication/replica_store.hpp"

#include <fmt/format.h>

#include "kernel/base/pack.hpp"
#include "storage/region_changes.hpp"
#include "storage/store_state.hpp"

namespace rowmill::storage {

Tails& ReplicaStore::tails() const { return store_->tails; }

std::optional<RegionSet::Standing> ReplicaStore::standing(RegionId region) const {
  return store_->regions.standing(region);
}

std::vector<RegionHead> ReplicaStore::heads() const { return store_->regions.all_heads(); }

RegionId ReplicaStore::next_region() const { return store_->regions.next_region(); }

void ReplicaStore::together(const std::function<void()>& work) const { store_->together(work); }

void ReplicaStore::create(RegionId region, const KeyRange& range, Completion done) const {
  const auto build = [region, range](Buffer& out) {
    append_next(out, {region}, RecordKind::create, range);
    return true;
  };
  store_->write(region, build, std::move(done));
}

void ReplicaStore::split(RegionId region, const Split& halves, Completion done) const {
  const auto make = [halves](RegionHead& head, Buffer& out) {
    head.term = 0;  // so that the halves start with the same stamp on every node
    append_next(out, head, RecordKind::split, halves);
    ++head.position;
    append_record(out, {head.next_record(RecordKind::drop)});
  };
  log(region, make, std::move(done));
}

void ReplicaStore::drop(RegionId region, Completion done) const {
  log(
      region, [](RegionHead& head, Buffer& out) { append_record(out, {head.next_record(RecordKind::drop)}); },
      [store = store_, done = std::move(done)](const std::optional<Error>& failure) {
        store->upkeep.note_garbage();
        done(failure);
      });
}

void ReplicaStore::lead(RegionId region, uint32_t term) const { store_->regions.set_term(region, term); }

void ReplicaStore::write(RegionId region, RequestId request, std::shared_ptr<const WriteContent> content,
                         ResultsCompletion done) const {
  const auto results = std::make_shared<std::vector<RowResult>>();
  store_->write(
      region,
      [&resolver = store_->resolver, region, request, content = std::move(content), results](Buffer& group) {
        return content->operations.empty()
                   ? resolver.resolve(region, request, content->rows, group)
                   : resolver.resolve(region, request, content->operations, *results, group);
      },
      [results, done = std::move(done)](const std::optional<Error>& failure) {
        done(failure, std::move(*results));
      });
}

void ReplicaStore::prepare(RegionId region, CommitPart part, Completion done) const {
  log(
      region,
      [part = std::move(part)](RegionHead& head, Buffer& out) {
        append_next(out, head, RecordKind::prepare, part);
      },
      std::move(done));
}

void ReplicaStore::abort(RegionId region, CommitId commit, Completion done) const {
  log(
      region,
      [commit](RegionHead& head, Buffer& out) {
        append_next(out, head, RecordKind::abort, CommitPart{commit});
      },
      std::move(done));
}

void ReplicaStore::advance(RegionId region, uint64_t version, Schema schema, CommitId commit, int64_t now,
                           Completion done) const {
  Advance step{version, std::move(schema), store_->regions.prepared(commit, region)};
  const auto make = [step, now](RegionHead& head, Buffer& out) mutable {
    if (step.attached.commit != 0) place_in_write_order(step.attached, head, std::max(now, head.timestamp));
    append_next(out, head, RecordKind::advance, step);
  };
  const auto then = [*this, region, make, done] { log(region, make, done); };
  after_purge(region, step, then, std::move(done));
}

std::vector<std::string> ReplicaStore::files_named(std::string_view records) {
  std::vector<std::string> names;
  while (!records.empty()) {
    const Record record = take_record(records);
    if (record.header.kind != RecordKind::prepare) continue;
    for (SegmentEntry& segment : from_packed<CommitPart>(record.details).segments)
      names.push_back(std::move(segment.name));
  }
  return names;
}

void ReplicaStore::append(RegionId region, Stamp after, SharedBytes records, Completion done) const {
  const auto make = [after, records](const RegionHead& head, Buffer& out) {
    if (Stamp{head.epoch, head.position} != after)
      throw Error(ErrorCode::conflict, fmt::format("the records do not follow those of region {}", head.id));
    out.append(records.bytes);
  };
  const Record first = take_record(records.bytes);
  if (first.header.kind != RecordKind::advance) return log(region, make, std::move(done));
  after_purge(
      region, from_packed<Advance>(first.details), [*this, region, make, done] { log(region, make, done); },
      done);
}

ReplicaStore::Files ReplicaStore::open(std::span<const std::string> names, const Fetch& fetch,
                                       bool adopts) const {
  SegmentFiles& segments = store_->files.segments();
  Environment& environment = store_->files.environment();
  Files files;
  for (const std::string& name : names) {
    if (name.find('/') != std::string::npos)
      throw Error(ErrorCode::invalid, quote(name) + " is no segment's name");
    const std::shared_ptr<const SegmentFile> held = segments.hold(name);
    if (!environment.exists(segments.folder() / name)) {
      if (adopts) segments.adopt(name);
      fetch(name, segments.folder() / name);
    }
    files.push_back(StoredLayer::open(segments, name));
  }
  if (!files.empty()) environment.sync_folder(segments.folder());
  return files;
}

std::pair<RegionImage, ReplicaStore::Files> ReplicaStore::image(RegionId region) const {
  RegionSet::Frozen frozen = store_->regions.freeze_whole(region);
  const Region& source = frozen.region;
  RegionImage image{.region = {.head = source.head,
                               .dropped_families = source.dropped_families,
                               .requests = std::move(frozen.requests),
                               .version = source.version},
                    .prepared = std::move(frozen.prepared)};
  if (source.version != 0) image.region.schema = *source.schema;
  Files files = std::move(frozen.prepared_files);
  for (const StoredLayer& layer : source.layers) {
    StoredLayer stored = layer;
    if (layer.memtable) {
      Merge merge = store_->files.merge(source, {&layer, 1}, [] {});
      if (!merge.synced.valid()) continue;
      merge.synced.get();
      stored = StoredLayer::open(store_->files.segments(), merge.name);
    }
    image.region.segments.push_back(stored.entry);
    files.push_back(std::move(stored));
  }
  return {std::move(image), std::move(files)};
}

void ReplicaStore::install(const RegionImage& image) const {
  const RegionHead& head = image.region.head;
  store_->commit([&](Buffer& out) {
    append_record(out, {{RecordKind::install, head.epoch, head.id, head.position}, to_packed(image).view()});
  });
  store_->upkeep.note_garbage();
}

void ReplicaStore::discard(CommitId commit) const {
  store_->files.segments().discard_strays(SegmentFiles::commit_prefix(commit));
  store_->upkeep.note_garbage();
}

// Such a record shares its group with other regions' changes, as a write does.
void ReplicaStore::log(RegionId region, std::function<void(RegionHead&, Buffer&)> make,
                       Completion done) const {
  const auto build = [store = store_, region, make = std::move(make)](Buffer& out) {
    make(store->regions.heads(region).at(0), out);
    return true;
  };
  store_->write(region, build, std::move(done));
}

void ReplicaStore::after_purge(RegionId region, const Advance& step, std::function<void()> then,
                               Completion failed) const {
  const std::optional<Region> found = store_->regions.find(region);
  if (!found || step.attached.replace || !found->could_revive(step.schema)) return then();
  const auto purged = [then = std::move(then), failed = std::move(failed)](
                          const std::optional<Error>& failure) { failure ? failed(failure) : then(); };
  store_->after_writes({.region = region, .done = purged, .only_visible = true}, &Upkeep::compact);
}

}  // namespace rowmill::storage
