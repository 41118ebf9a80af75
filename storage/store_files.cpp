#include "storage/store_files.hpp"

#include <fmt/format.h>

#include "storage/scan/rewrite.hpp"

namespace rowmill::storage {
namespace {

// Files leave the log whole, so each is a small part of what it may hold.
constexpr uint64_t log_files_per_memory_budget = 8;

class SyncedLater final : public WritableFile {
 public:
  explicit SyncedLater(WritableFile& file) : file_(file) {}
  void append(std::string_view bytes) override { file_.append(bytes); }
  void start_writeback() override { file_.start_writeback(); }
  void sync() override {}

 private:
  WritableFile& file_;
};

}  // namespace

StoreFiles::StoreFiles(Environment& environment, const std::filesystem::path& folder,
                       const StoreOptions& options, const Replayed& replayed)
    : environment_(environment),
      folder_(folder),
      segments_(environment, folder / "segments"),
      regions_(load_manifest(), segments_),
      log_(environment, log_folder(), replay(options, replayed),
           std::max<uint64_t>(options.memtable_bytes / log_files_per_memory_budget, 1)) {
  segments_.open_held();
  for (const RegionId region : regions_.names()) {
    if (const auto failure = attempt([&] { regions_.snapshot({&region, 1}); })) {
      options.warn(fmt::format("region {} cannot be read: {}", region, failure->what()));
    }
  }
  const std::vector<LogOffset> log_files = list_log_files(environment_, log_folder());
  if (segments_.has_garbage() || (log_files.size() > 1 && log_files[1] <= log_start_)) {
    // The last process may have ended before its manifest was durable.
    environment_.sync_folder(folder_);
    const std::optional<Error> failure = attempt([&] {
      segments_.remove_garbage();
      log_.release_before(log_start_);
    });
    if (failure) options.warn(fmt::format("cannot remove unused files: {}", failure->what()));
  }
}

Manifest StoreFiles::load_manifest() {
  if (!environment_.exists(manifest_path())) create();
  Manifest manifest = read_manifest(environment_, manifest_path());
  log_start_ = manifest.log_start;
  return manifest;
}

void StoreFiles::create() {
  for (const std::filesystem::path& folder : {folder_, log_folder(), segments_.folder()}) {
    environment_.make_folder(folder);
  }
  const std::vector<LogOffset> log_files = list_log_files(environment_, log_folder());
  const bool was_used = !log_files.empty() &&
                        (log_files.back() > 0 ||
                         environment_.map(log_file_path(log_folder(), 0)).bytes.size() > FileSignature::size);
  if (was_used || !environment_.list(segments_.folder()).empty()) {
    throw Error(ErrorCode::damaged, fmt::format("{}: damaged: it is missing", manifest_path().string()));
  }
  // The manifest comes last, because it promises all the rest.
  const std::unique_ptr<WritableFile> log = environment_.create(log_file_path(log_folder(), 0));
  log->append(log_signature.bytes());
  std::vector<std::future<void>> syncs;
  for (const std::filesystem::path& folder : {log_folder(), folder_, folder_ / ".."}) {
    syncs.push_back(std::async(std::launch::async, [this, folder] { environment_.sync_folder(folder); }));
  }
  log->sync();
  for (std::future<void>& sync : syncs) sync.get();
  write_manifest(environment_, manifest_path(), {});
  log->append(bytes_of(GroupHeader::of({}, 0)));  // a seal
}

LogTail StoreFiles::replay(const StoreOptions& options, const Replayed& replayed) {
  const LogTail tail = read_log(environment_, log_folder(), log_start_, regions_.log_end(),
                                [&](LogOffset offset, std::string_view records) {
                                  replayed(records);
                                  regions_.apply(offset, records);
                                });
  if (tail.torn_bytes > 0) {
    options.warn(fmt::format("{}: dropped the last {} bytes, which were torn before their sync ended",
                             log_file_path(log_folder(), tail.file_start).string(), tail.torn_bytes));
  }
  // A process that was killed may have left a new store whose manifest is not yet durable.
  if (!tail.sealed) environment_.sync_folder(folder_);
  return tail;
}

Merge StoreFiles::merge(const Region& region, std::span<const StoredLayer> layers,
                        const std::function<void()>& proceed, bool only_visible) {
  proceed();
  Merge result{region.head.id, {layers.begin(), layers.end()}, segments_.new_name()};
  result.file = segments_.adopt(result.name);
  std::unique_ptr<WritableFile> output;
  const auto create_file = [&] {
    output = environment_.create(segments_.folder() / result.name);
    return std::make_unique<SyncedLater>(*output);
  };
  rewrite({.source = region.snapshot(layers),
           .includes_oldest = layers.data() == region.layers.data(),
           .schema = region.schema.get(),
           .now = environment_.now_milliseconds(),
           .only_visible = only_visible,
           .create_file = create_file,
           .progress = [&](uint64_t /*bytes*/) { proceed(); }});
  if (output) result.synced = std::async(std::launch::async, [file = std::move(output)] { file->sync(); });
  return result;
}

bool StoreFiles::install(Merge merge) {
  if (!merge.synced.valid()) return regions_.rewrite(merge.region, merge.sources, std::nullopt);
  merge.synced.get();
  return regions_.rewrite(merge.region, merge.sources, StoredLayer::open(segments_, merge.name));
}

void StoreFiles::checkpoint() {
  const std::lock_guard lock(checkpointing_);
  const RegionSet::Capture capture = regions_.capture();
  if (capture.rewrites > 0) environment_.sync_folder(segments_.folder());
  write_manifest(environment_, manifest_path(), capture.manifest);
  regions_.saved(capture);
  log_start_ = capture.manifest.log_start;
  log_.release_before(log_start_);
}

std::vector<std::string> StoreFiles::verify() {
  std::vector<std::string> problems = segments_.verify();
  const std::lock_guard lock(checkpointing_);
  for (const std::optional<Error>& failure : {attempt([&] { read_manifest(environment_, manifest_path()); }),
                                              attempt([&] { log_.verify(log_start_); })}) {
    if (failure) problems.emplace_back(failure->what());
  }
  return problems;
}

}  // namespace rowmill::storage
