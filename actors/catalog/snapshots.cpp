#include "actors/catalog/snapshots.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "kernel/base/draft_folder.hpp"
#include "kernel/base/pack.hpp"
#include "kernel/base/random.hpp"
#include "kernel/base/sealed_file.hpp"
#include "storage/scan/rewrite.hpp"
#include "storage/segment/segment.hpp"

namespace rowmill::catalog {
namespace {

namespace fs = std::filesystem;
using storage::ShippedLayer;
using storage::ShippedRegion;

constexpr FileSignature signature{"RMILLSNP", 1};
constexpr std::string_view record_file = "snapshot";

Environment& files() { return Environment::system(); }

template <class Region>
std::vector<std::string> splits_of(const std::vector<Region>& regions) {
  std::vector<std::string> splits;
  for (const Region& region : regions) {
    if (!region.range.start.empty()) splits.push_back(region.range.start);
  }
  return splits;
}

std::set<std::string> segments_of(const SnapshotRecord& record) {
  std::set<std::string> names;
  for (const ShippedRegion& region : record.content.regions) {
    for (const ShippedLayer& layer : region.layers) names.insert(layer.path);
  }
  return names;
}

SnapshotRecord read_record(const fs::path& folder) {
  const SharedBytes content = read_sealed_file(files(), folder / record_file, signature);
  return with_context((folder / record_file).string(), [&] {
    auto record = from_packed<SnapshotRecord>(content.bytes);
    check_table_name(record.table);
    check_schema(record.content.schema);
    const auto is_plain = [](const std::string& name) {
      return !name.empty() && name.find('/') == std::string::npos;
    };
    if (!std::ranges::all_of(segments_of(record), is_plain) ||
        !std::ranges::equal(split_ranges(splits_of(record.content.regions)), record.content.regions, {}, {},
                            &ShippedRegion::range)) {
      throw Error(ErrorCode::damaged, "damaged: its regions or file names make no sense");
    }
    return record;
  });
}

void publish(DraftFolder& draft, const SnapshotRecord& record) {
  write_sealed_file(files(), draft.path() / record_file, signature, to_packed(record).view());
  draft.publish();
}

// Merges each region into one segment in `target`, whose name starts with `prefix`.
storage::ShippedSnapshot copy_merged(const storage::TableSnapshot& rows, const fs::path& target,
                                     std::string_view prefix) {
  storage::ShippedSnapshot copy{rows.schema, rows.now};
  for (const storage::RegionSnapshot& region : rows.regions) {
    const std::string name = fmt::format("{}{:05}.seg", prefix, copy.regions.size());
    const bool has_rows = storage::rewrite({.source = region,
                                            .includes_oldest = true,
                                            .schema = &rows.schema,
                                            .now = rows.now,
                                            .create_file = [&] { return files().create(target / name); }});
    copy.regions.push_back({region.range, std::vector(has_rows ? 1 : 0, ShippedLayer{.path = name})});
  }
  return copy;
}

}  // namespace

Snapshots::Snapshots(fs::path folder, Catalog& catalog, storage::Store& store)
    : folder_(std::move(folder)), catalog_(catalog), store_(store) {
  if (!files().exists(folder_)) return;
  for (const std::string& name : files().list(folder_)) {
    if (name.starts_with(".rowmill-")) fs::remove_all(folder_ / name);  // half made or half dropped
  }
}

void Snapshots::take(const std::string& name, const std::string& table_name) {
  const TablePtr table = catalog_.at(table_name);
  DraftFolder draft(vacant(name));
  const auto pinned = catalog_.snapshot(*table, {});
  SnapshotRecord record{name, table->name, storage::ship(*pinned, {})};
  size_t images = 0;
  for (ShippedRegion& region : record.content.regions) {
    for (ShippedLayer& layer : region.layers) {
      const fs::path original = layer.path;
      layer.path =
          original.empty() ? fmt::format("unflushed-{}.seg", images++) : original.filename().string();
      if (original.empty()) {
        const auto file = files().create(draft.path() / layer.path);
        file->append(std::exchange(layer.image, {}));
        file->sync();
      } else if (::link(original.c_str(), (draft.path() / layer.path).c_str()) != 0 && errno != EEXIST) {
        throw Error::from_errno("cannot link to " + original.string());
      }
    }
  }
  publish(draft, record);
}

std::vector<Snapshots::Summary> Snapshots::list() const {
  const std::shared_lock lock(dropping_);
  std::vector<Summary> summaries;
  for (const std::string& name : names()) {
    Summary& summary = summaries.emplace_back(Summary{.name = name});
    const std::optional<Error> failure = storage::attempt([&] {
      const SnapshotRecord record = read_record(folder_ / name);
      summary.table = record.table;
      summary.taken_at = record.content.now;
      for (const std::string& segment : segments_of(record))
        summary.bytes += fs::file_size(folder_ / name / segment);
    });
    if (failure) summary.problem = failure->what();
  }
  return summaries;
}

void Snapshots::drop(const std::string& name) {
  const std::unique_lock lock(dropping_);
  const fs::path doomed = folder_ / fmt::format(".rowmill-{:016x}", random_id());
  files().rename(existing(name), doomed);
  files().sync_folder(folder_);
  fs::remove_all(doomed);
}

void Snapshots::restore(const std::string& name) { attach(name, std::nullopt); }

void Snapshots::clone(const std::string& name, const std::string& table) { attach(name, table); }

void Snapshots::export_to(const std::string& name, const fs::path& target) const {
  write_folder(open(name), target);
}

std::string Snapshots::import_from(const fs::path& source, std::string name) {
  if (!files().exists(source / record_file)) {
    throw Error(ErrorCode::not_found, source.string() + " is not a folder that `snapshot export` wrote");
  }
  Content content = open_folder(source);
  if (!name.empty()) content.name = std::move(name);
  keep(content);
  return content.name;
}

std::vector<std::string> Snapshots::check() const {
  const std::shared_lock lock(dropping_);
  std::vector<std::string> faults;
  const auto verify = [&](const std::function<void()>& work) {
    if (const std::optional<Error> failure = storage::attempt(work)) faults.emplace_back(failure->what());
  };
  for (const std::string& name : names()) {
    verify([&] {
      for (const std::string& segment : segments_of(read_record(folder_ / name))) {
        verify([&] { storage::Segment::open(files(), folder_ / name / segment)->verify(); });
      }
    });
  }
  return faults;
}

// Its segments are mapped, so they outlast a drop.
Snapshots::Content Snapshots::open(const std::string& name) const {
  const std::shared_lock lock(dropping_);
  return open_folder(existing(name));
}

void Snapshots::keep(const Content& content) { write_folder(content, vacant(content.name)); }

void Snapshots::commit_copy(const storage::TableSnapshot& rows, Commit commit) {
  TableChange& change = commit.tables.front();
  change.splits = splits_of(rows.regions);
  change.replace = true;
  change.admit(catalog_.find(change.name).get());
  commit.id = random_id();
  catalog_.begin(commit.id);
  try {
    const auto copy = copy_merged(rows, store_.segment_folder(), storage::Store::segment_prefix(commit.id));
    const std::set<std::string> segments = segments_of({.content = copy});
    change.segments.assign(segments.begin(), segments.end());
  } catch (...) {
    storage::attempt([&] { catalog_.abort(commit.id); });
    throw;
  }
  catalog_.commit(commit);
}

Error Snapshots::name_taken(const std::string& name) {
  return {ErrorCode::conflict, fmt::format("snapshot {} already exists", quote(name))};
}

Snapshots::Content Snapshots::open_folder(const fs::path& folder) {
  SnapshotRecord record = read_record(folder);
  for (ShippedRegion& region : record.content.regions) {
    for (ShippedLayer& layer : region.layers) layer.path = folder / layer.path;
  }
  return {record.name, record.table, *storage::open_shipped(files(), std::move(record.content))};
}

void Snapshots::write_folder(const Content& content, const fs::path& target) {
  DraftFolder draft(target);
  publish(draft, {content.name, content.table, copy_merged(content.rows, draft.path(), "")});
}

fs::path Snapshots::existing(const std::string& name) const {
  check_snapshot_name(name);
  if (files().exists(folder_ / name)) return folder_ / name;
  throw Error(ErrorCode::not_found,
              fmt::format("no snapshot {}; `rowmill snapshot list` shows them", quote(name)));
}

fs::path Snapshots::vacant(const std::string& name) const {
  check_snapshot_name(name);
  files().make_folder(folder_);
  files().sync_folder(folder_.parent_path());
  if (files().exists(folder_ / name)) throw name_taken(name);
  return folder_ / name;
}

std::vector<std::string> Snapshots::names() const {
  std::vector<std::string> found =
      files().exists(folder_) ? files().list(folder_) : std::vector<std::string>();
  std::erase_if(found, [](const std::string& name) { return name.starts_with('.'); });
  return found;
}

void Snapshots::attach(const std::string& name, const std::optional<std::string>& new_table) {
  const Content content = open(name);
  const auto admit = [&](const Table* table) {
    if (new_table && table != nullptr) throw Error(ErrorCode::conflict, table->title() + " already exists");
    return content.rows.schema;
  };
  const std::string table = new_table.value_or(content.table);
  check_table_name(table);
  commit_copy(content.rows, {.tables = {{.name = table, .admit = admit}}});
}

}  // namespace rowmill::catalog
