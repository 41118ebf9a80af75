#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/manifest.hpp"

namespace rowmill::storage {

// Names a record of a region. Two replicas whose last records have the same stamp have the same history.
struct Stamp {
  uint32_t epoch = 0;
  uint64_t position = 0;
  ROWMILL_FIELDS(epoch, position)

  bool operator==(const Stamp&) const = default;
};

// Each region's latest synced records, in memory, for the replicas that lack them. Any thread may call.
class Tails {
 public:
  struct Stretch {
    // An advance comes alone: a backup may have to compact before it, and a replay that started with a write
    // of the same group would attach its segments twice.
    std::string records;
    bool reaches_end = true;
    bool is_plain = true;  // it has nothing but writes
  };
  using Listener = std::function<void(std::span<const RegionId> grown)>;

  // Past `most_bytes` the oldest records go. With 0 it keeps nothing at all.
  explicit Tails(size_t most_bytes) : most_bytes_(most_bytes) {}

  // Call before the store takes any change. It runs on the log's thread.
  void listen(Listener listener) { listener_ = std::move(listener); }
  void add(std::string_view records);
  // After replay: makes each tail end where its region does.
  void match(std::span<const RegionHead> heads);

  // Nothing if there is no such region.
  std::optional<Stamp> end(RegionId region) const;
  // What follows `stamp`, up to about a megabyte. Nothing unless that is a record of this history, and
  // recent.
  std::optional<Stretch> after(RegionId region, Stamp stamp) const;
  // Every replica has the records up to there.
  void release(RegionId region, uint64_t position);

 private:
  struct Kept {
    Stamp stamp;
    RecordKind kind;
    uint64_t added_at;  // in bytes, of all regions together
    std::string bytes;
  };
  struct Tail {
    Stamp base;  // of the record before the first
    std::deque<Kept> records;

    Stamp end() const { return records.empty() ? base : records.back().stamp; }
  };

  void take_in(const Record& record, std::string_view bytes);
  void erase(RegionId region);
  void restart(RegionId region, Stamp base);
  void drop_first(Tail& tail);

  const size_t most_bytes_;
  Listener listener_;
  mutable std::mutex mutex_;
  std::map<RegionId, Tail> tails_;
  uint64_t added_bytes_ = 0;
  size_t held_bytes_ = 0;
};

}  // namespace rowmill::storage
