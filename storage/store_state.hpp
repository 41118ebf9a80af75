#pragma once

#include <algorithm>
#include <future>
#include <set>

#include "storage/log/group_commit.hpp"
#include "storage/replication/tails.hpp"
#include "storage/store.hpp"
#include "storage/store_files.hpp"
#include "storage/upkeep.hpp"
#include "storage/write_resolver.hpp"

namespace rowmill::storage {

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

// The parts of a Store.
class StoreState {
 public:
  StoreState(Environment& environment, const std::filesystem::path& folder, StoreOptions given)
      : options(std::move(given)),
        tails(options.tail_bytes),
        files(environment, folder, options, [this](std::string_view records) { tails.add(records); }),
        regions(files.regions()),
        upkeep(files, options),
        resolver(environment, regions),
        log_(files.log(),
             {.admit = [this] { upkeep.wait_for_room(); },
              .apply = [this](LogOffset offset, std::string_view records) { apply(offset, records); },
              .ended = [this] { resolver.reset(); }}) {
    if (options.tail_bytes > 0) tails.match(regions.all_heads());
  }
  ~StoreState() { upkeep.begin_closing(); }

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

  void together(const std::function<void()>& work) { log_.together(work); }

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
  Tails tails;
  StoreFiles files;
  RegionSet& regions;
  Upkeep upkeep;
  WriteResolver resolver;
  std::mutex reshaping;  // one split or change of schema at a time

 private:
  void apply(LogOffset offset, std::string_view records) {
    tails.add(records);
    regions.apply(offset, records);
    upkeep.note_writes();
  }

  std::mutex holding_;
  std::set<RegionId> held_regions_;
  std::vector<GroupCommit::Change> held_writes_;
  GroupCommit log_;
};

}  // namespace rowmill::storage
