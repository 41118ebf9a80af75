#include "storage/upkeep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "storage/upkeep_policy.hpp"

namespace rowmill::storage {
namespace {

using namespace std::chrono_literals;

constexpr size_t files_synced_together = 64;
constexpr auto closing_time = 2s;
// A closed store's log is replayed by every command that opens it.
constexpr uint64_t closed_log_bytes = 64 << 10;
// Closing compacts only a crowded region, and only what it can expect to finish.
constexpr size_t crowded_runs = 8;
constexpr uint64_t closing_compaction_bytes = 128 << 20;

}  // namespace

Upkeep::Upkeep(StoreFiles& files, const StoreOptions& options)
    : files_(files),
      regions_(files.regions()),
      options_(options),
      opened_at_(regions_.log_end()),
      compactor_([this](const Requests& requests) { compact_round(requests); }),
      flusher_([this](const Requests& requests) { flush_round(requests); }) {}

Upkeep::~Upkeep() {
  begin_closing();
  flusher_.stop();
  compactor_.stop();
  tidy();
}

void Upkeep::begin_closing() { deadline_ = std::min(deadline_.load(), Clock::now() + closing_time); }

void Upkeep::require_time(bool until_deadline) const {
  const Clock::time_point deadline = deadline_;
  if (deadline != Clock::time_point::max() && (!until_deadline || Clock::now() > deadline)) {
    throw Error(ErrorCode::unavailable, "the store is closing");
  }
}

void Upkeep::report(const char* work, const std::optional<Error>& failure) {
  if (failure && failure->code() != ErrorCode::unavailable) {
    options_.warn(fmt::format("{} failed: {}", work, failure->what()));
  }
}

// Flushing starts at half the budget, so that writes go on into the other half.
bool Upkeep::memory_is_short() const { return regions_.memtable_bytes() >= options_.memtable_bytes / 2; }

bool Upkeep::log_is_longer_than(uint64_t bytes) const {
  const LogOffset start = files_.log_start();
  return regions_.log_end() - start > bytes;
}

void Upkeep::note_writes() {
  if (memory_is_short() || log_is_longer_than(2 * options_.memtable_bytes) || regions_.take_slow_reads())
    flusher_.wake();
}

void Upkeep::wait_for_room() {
  const auto has_room = [&] { return regions_.memtable_bytes() <= options_.memtable_bytes; };
  if (has_room()) return;
  std::unique_lock lock(mutex_);
  // A round that is under way may fail for a reason that has passed.
  const uint64_t earlier_rounds = rounds_begun_;
  while (!has_room()) {
    if (flush_failure_ && failed_round_ > earlier_rounds) {
      throw flush_failure_->within("memory is full and cannot be flushed");
    }
    flusher_.wake();
    flushed_.wait(lock);
  }
}

uint64_t Upkeep::write_memtables(RegionId region, std::vector<Merge>& merges) {
  uint64_t bytes = 0;
  for (const Region& part : regions_.freeze(region)) {
    bytes += part.memtable_bytes();
    const auto is_memtable = [](const StoredLayer& layer) { return !layer.file; };
    for (auto end = part.layers.begin();;) {
      const auto first = std::find_if(end, part.layers.end(), is_memtable);
      end = std::find_if_not(first, part.layers.end(), is_memtable);
      if (first == end) break;
      merges.push_back(files_.merge(part, {first, end}, [&] { require_time(true); }));
    }
  }
  return bytes;
}

void Upkeep::flush_all(std::vector<RegionId> regions) {
  for (size_t next = 0; next < regions.size();) {
    std::vector<Merge> merges;
    // Small enough for waiting writers to get memory back soon.
    for (uint64_t bytes = 0; next < regions.size() && merges.size() < files_synced_together &&
                             bytes <= options_.memtable_bytes / 16;
         ++next) {
      const auto is_written = [&](const Merge& merge) { return merge.region == regions[next]; };
      if (std::ranges::none_of(merges, is_written)) bytes += write_memtables(regions[next], merges);
    }
    for (Merge& merge : merges) {
      const RegionId region = merge.region;
      // If it was split meanwhile, its parts have the memtables now.
      if (!files_.install(std::move(merge))) regions.push_back(region);
    }
    // Under the lock, so that a writer cannot miss it between looking and waiting.
    const std::lock_guard lock(mutex_);
    flushed_.notify_all();
  }
}

// Removes garbage before and after: on a full disk the manifest needs the room.
void Upkeep::save(bool log_is_long) {
  files_.segments().remove_garbage();
  if (!log_is_long && !regions_.has_unsaved_rewrites()) return;
  files_.checkpoint();
  files_.segments().remove_garbage();
}

void Upkeep::flush_round(const Requests& requests) {
  {
    const std::lock_guard lock(mutex_);
    ++rounds_begun_;
  }
  const uint64_t budget = options_.memtable_bytes;
  const bool log_is_long = log_is_longer_than(2 * budget);
  std::vector<RegionId> chosen =
      choose_flushes(regions_.backlogs(), memory_is_short() ? budget / 4 : UINT64_MAX,
                     log_is_long ? regions_.log_end() - budget : 0);
  for (const Background::Request& request : requests) chosen.push_back(request.region);
  const std::optional<Error> flush_failure = attempt([&] { flush_all(chosen); });
  const std::optional<Error> save_failure = attempt([&] { save(log_is_long); });
  const std::optional<Error>& failure = flush_failure ? flush_failure : save_failure;

  std::unique_lock lock(mutex_);
  const bool is_news = !flush_failure_ && requests.empty();
  flush_failure_ = failure;
  failed_round_ = rounds_begun_;
  flushed_.notify_all();
  lock.unlock();
  if (is_news) report("a flush", failure);
  for (const Background::Request& request : requests) request.done(failure);
  if (!chosen.empty()) compactor_.wake();
}

void Upkeep::compact(Background::Request request) {
  const RegionId region = request.region;
  flush({region, [this, request = std::move(request)](const std::optional<Error>& failure) {
           failure ? request.done(failure) : compactor_.submit(request);
         }});
}

void Upkeep::compact_fully(const Background::Request& request) {
  for (bool settled = false; !settled;) {
    settled = true;
    for (const Region& part : regions_.views({&request.region, 1})) {
      if (!part.schema || part.flushed().empty()) continue;
      settled &= files_.install(
          files_.merge(part, part.flushed(), [&] { require_time(false); }, request.only_visible));
    }
  }
}

void Upkeep::compact_due(RegionId region, bool closing) {
  const std::optional<Region> part = regions_.find(region);
  if (!part || !part->schema) return;
  const std::vector<Run> runs = runs_of(*part);
  const Run chosen = choose_compaction(runs);
  if (chosen.layers == 0 ||
      (closing && (runs.size() < crowded_runs || chosen.bytes > closing_compaction_bytes))) {
    return;
  }
  const std::span<const StoredLayer> layers = part->flushed().subspan(chosen.first, chosen.layers);
  files_.install(files_.merge(*part, layers, [&] { require_time(closing); }));
  compactor_.wake();
}

void Upkeep::compact_round(const Requests& requests) {
  // Those that end within a second of each other share a manifest.
  for (auto next = requests.begin(); next != requests.end();) {
    std::vector<std::pair<Completion, std::optional<Error>>> ended;
    for (const auto until = Clock::now() + 1s; next != requests.end() && Clock::now() < until; ++next) {
      ended.emplace_back(next->done, attempt([&] { compact_fully(*next); }));
    }
    const std::optional<Error> save_failure = attempt([&] { save(false); });
    for (const auto& [done, failure] : ended) done(failure ? failure : save_failure);
  }
  for (const RegionId region : regions_.names()) {
    if (compactor_.has_requests()) break;
    if (const auto pause = pauses_.find(region);
        pause != pauses_.end() && Clock::now() < pause->second.until) {
      continue;
    }
    if (const std::optional<Error> failure = attempt([&] { compact_due(region, false); })) {
      Pause& pause = pauses_[region];
      pause.until = Clock::now() + pause.length;
      pause.length = std::min<Clock::duration>(2 * pause.length, 1h);
      report("a compaction", failure);
      flusher_.wake();
    } else {
      pauses_.erase(region);
    }
  }
  if (regions_.has_unsaved_rewrites()) flusher_.wake();
}

void Upkeep::tidy() {
  const bool log_is_long =
      log_is_longer_than(std::min<uint64_t>(closed_log_bytes, options_.memtable_bytes / 2));
  if (log_is_long || regions_.log_end() != opened_at_) {
    report("a flush",
           attempt([&] { flush_all(choose_flushes(regions_.backlogs(), log_is_long ? 0 : UINT64_MAX, 0)); }));
    for (const RegionId region : regions_.names()) {
      report("a compaction", attempt([&] { compact_due(region, true); }));
    }
  }
  report("closing", attempt([&] { save(log_is_long); }));
}

}  // namespace rowmill::storage
