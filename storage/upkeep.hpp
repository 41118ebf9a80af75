#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "storage/background.hpp"
#include "storage/store_files.hpp"

namespace rowmill::storage {

// Keeps memory, the log and the number of files within bounds. Flushes and compactions have a thread each, so
// that neither waits for the other.
class Upkeep {
 public:
  Upkeep(StoreFiles& files, const StoreOptions& options);
  // Leaves the store quick to open, as far as it can in the time that closing may take.
  ~Upkeep();

  // Starts the clock for closing: compactions are abandoned now, and flushes when the time is up.
  void begin_closing();

  // Waits until the memtables are within their budget. Throws if flushing fails.
  void wait_for_room();
  // Starts a flush if the writes so far call for one.
  void note_writes();
  // Some files may have become garbage.
  void note_garbage() { flusher_.wake(); }

  void flush(Background::Request request) { flusher_.submit(std::move(request)); }
  void compact(Background::Request request);

 private:
  using Clock = std::chrono::steady_clock;
  using Requests = std::vector<Background::Request>;

  bool memory_is_short() const;
  bool log_is_longer_than(uint64_t bytes) const;
  // Returns the bytes that they hold.
  uint64_t write_memtables(RegionId region, std::vector<Merge>& merges);
  void flush_all(std::vector<RegionId> regions);
  void flush_round(const Requests& requests);
  void compact_fully(const Background::Request& request);
  void compact_due(RegionId region, bool closing);
  void compact_round(const Requests& requests);
  void save(bool log_is_long);
  void tidy();
  void require_time(bool until_deadline) const;
  void report(const char* work, const std::optional<Error>& failure);

  StoreFiles& files_;
  RegionSet& regions_;
  const StoreOptions& options_;
  const LogOffset opened_at_;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();

  std::mutex mutex_;
  std::condition_variable flushed_;
  uint64_t rounds_begun_ = 0;
  uint64_t failed_round_ = 0;
  std::optional<Error> flush_failure_;  // of the last round

  struct Pause {
    Clock::time_point until;
    Clock::duration length = std::chrono::seconds(1);
  };
  std::map<RegionId, Pause> pauses_;  // of regions whose compaction failed

  Background compactor_;
  Background flusher_;
};

}  // namespace rowmill::storage
