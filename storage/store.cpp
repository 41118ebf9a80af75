#include "storage/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

#include "storage/log/group_commit.hpp"
#include "storage/region_changes.hpp"
#include "storage/scan/shipping.hpp"
#include "storage/upkeep.hpp"
#include "storage/write_resolver.hpp"

namespace rowmill::storage {
namespace {

// Waits for work that ends with a Completion.
class Waiter {
 public:
  Completion completion() {
    auto promise = std::make_shared<std::promise<std::optional<Error>>>();
    outcomes_.push_back(promise->get_future());
    return [promise](std::optional<Error> failure) { promise->set_value(std::move(failure)); };
  }

  // Throws the first failure, once all has ended.
  void wait() {
    for (const auto& outcome : outcomes_) outcome.wait();
    for (auto& outcome : outcomes_) {
      if (const std::optional<Error> failure = outcome.get()) throw Error(*failure);
    }
  }

 private:
  std::vector<std::future<std::optional<Error>>> outcomes_;
};

// Whether cells that the region's schema hides, or the order of their writes, could read otherwise.
bool could_revive(const Region& region, const Schema& schema) {
  return std::ranges::any_of(schema.families, [&](const Family& family) {
    const Family* old = region.schema->find(family.name);
    if (old == nullptr) return std::ranges::count(region.dropped_families, family.name) > 0;
    return old->versions != family.versions || old->min_versions != family.min_versions ||
           old->ttl_seconds != family.ttl_seconds;
  });
}

std::vector<std::string> families_dropped(const Schema& from, const Schema& to) {
  std::vector<std::string> names;
  for (const Family& family : from.families) {
    if (to.find(family.name) == nullptr) names.push_back(family.name);
  }
  return names;
}

}  // namespace

class Store::State {
 public:
  State(Environment& environment, const std::filesystem::path& folder, StoreOptions given)
      : options(std::move(given)),
        files(environment, folder, options),
        regions(files.regions()),
        upkeep(files, options),
        resolver(environment, regions),
        log_(files.log(),
             {.admit = [this] { upkeep.wait_for_room(); },
              .apply = [this](LogOffset offset, std::string_view records) { apply(offset, records); },
              .ended = [this] { resolver.reset(); }}) {}
  ~State() { upkeep.begin_closing(); }

  // Logs and applies the records that `build` makes, and waits for that.
  void commit(const std::function<void(Buffer&)>& build) {
    Waiter waiter;
    log_.submit({.build =
                     [&](Buffer& records) {
                       build(records);
                       return true;
                     },
                 .done = waiter.completion()});
    waiter.wait();
  }

  // Calls `start` once the writes that are queued have been applied.
  void after_writes(const Background::Request& request, void (Upkeep::*start)(Background::Request)) {
    log_.submit({.build = [this, region = request.region](
                              Buffer& /*records*/) { return !regions.heads(region).empty(); },
                 .done =
                     [this, request, start](const std::optional<Error>& failure) {
                       failure ? request.done(failure) : (upkeep.*start)(request);
                     }});
  }

  void write(RegionId region, std::function<bool(Buffer&)> build, Completion done) {
    GroupCommit::Change change{std::move(build), std::move(done), true};
    const std::lock_guard lock(holding_);
    if (held_regions_.contains(region)) {
      held_writes_.push_back(std::move(change));
    } else {
      log_.submit(std::move(change));
    }
  }

  // Writes to these parts, under whatever id, wait until the next call.
  void hold_writes(const std::set<RegionId>& parts) {
    std::set<RegionId> held;
    for (const RegionId region : regions.names()) {
      const auto is_held = [&](const RegionHead& head) { return parts.contains(head.id); };
      // One that has just been dropped takes no writes anyway.
      attempt([&] {
        if (std::ranges::any_of(regions.heads(region), is_held)) held.insert(region);
      });
    }
    const std::lock_guard lock(holding_);
    held_regions_ = std::move(held);
    for (GroupCommit::Change& change : std::exchange(held_writes_, {})) log_.submit(std::move(change));
  }

  const StoreOptions options;
  StoreFiles files;
  RegionSet& regions;
  Upkeep upkeep;
  WriteResolver resolver;
  std::mutex reshaping;  // one split or change of schema at a time

 private:
  void apply(LogOffset offset, std::string_view records) {
    regions.apply(offset, records);
    upkeep.note_writes();
  }

  std::mutex holding_;
  std::set<RegionId> held_regions_;
  std::vector<GroupCommit::Change> held_writes_;
  GroupCommit log_;
};

Store::Store(Environment& environment, const std::filesystem::path& folder, StoreOptions options)
    : state_(std::make_unique<State>(environment, folder, std::move(options))) {}

Store::~Store() = default;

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
    if (could_revive(part, schema)) purged.insert(part.head.id);
    if (auto names = families_dropped(*part.schema, schema); !names.empty()) {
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
    std::string first_upper_row = row.value_or("");
    if (!row) {
      const TableSnapshot table{.regions = snapshot({&region, 1})};
      // Cuts are approximate, so the middle one of many is nearer to the middle than a single one.
      const std::vector<KeyRange> pieces = cut_range(table, {}, 16);
      if (pieces.size() < 2) throw Error(ErrorCode::conflict, "it has too few rows; name a row to split at");
      first_upper_row = pieces[pieces.size() / 2].start;
    }
    check_row_key(first_upper_row);
    state_->commit([&](Buffer& out) { record_split(state_->regions, region, first_upper_row, out); });
  });
  return parts(region);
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
