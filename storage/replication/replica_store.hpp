#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/region_set.hpp"
#include "storage/replication/tails.hpp"
#include "storage/store.hpp"

namespace rowmill::storage {

// A region's part of a client's request: rows, or else operations.
struct WriteContent {
  std::vector<RowMutations> rows;
  std::vector<RowOperation> operations;
  ROWMILL_FIELDS(rows, operations)
};

// A store's regions as replicas: what a primary logs, and how a backup follows it. It is a handle, valid
// while the store is. Any thread may call, and a call with a Completion neither waits nor throws. Writes to a
// region may overlap; the caller lets any other change of it run alone.
class ReplicaStore {
 public:
  using Files = std::vector<StoredLayer>;
  // Puts a copy of another node's segment at `target`, whole and synced.
  using Fetch = std::function<void(const std::string& name, const std::filesystem::path& target)>;

  explicit ReplicaStore(StoreState& store) : store_(&store) {}

  Tails& tails() const;
  // Nothing if there is no such region.
  std::optional<RegionSet::Standing> standing(RegionId region) const;
  std::vector<RegionHead> heads() const;
  // Above every id that the store has had.
  RegionId next_region() const;

  // The changes that `work` starts share a sync. It must not wait.
  void together(const std::function<void()>& work) const;

  // What each node does by itself. A region that is split is gone at once.
  void create(RegionId region, const KeyRange& range, Completion done) const;
  void split(RegionId region, const Split& halves, Completion done) const;
  void drop(RegionId region, Completion done) const;

  // What a primary does, once it has called lead().
  void lead(RegionId region, uint32_t term) const;
  void write(RegionId region, RequestId request, std::shared_ptr<const WriteContent> content,
             ResultsCompletion done) const;
  // The segments have been opened.
  void prepare(RegionId region, CommitPart part, Completion done) const;
  void abort(RegionId region, CommitId commit, Completion done) const;
  // Attaches `commit` in the same step, if the region has prepared it. If the schema could bring cells back,
  // the region is compacted first.
  void advance(RegionId region, uint64_t version, Schema schema, CommitId commit, int64_t now,
               Completion done) const;

  // What a backup does with a stretch of its primary's tail, once the files that it names have been opened.
  static std::vector<std::string> files_named(std::string_view records);
  void append(RegionId region, Stamp after, SharedBytes records, Completion done) const;

  // Each of these waits for the disk. The files that they return stay while they are held.
  // Fetches those that are missing, and makes their names durable. With `adopts`, a fetched file that no
  // region comes to hold is removed; without, it waits for discard().
  Files open(std::span<const std::string> names, const Fetch& fetch, bool adopts) const;
  std::pair<RegionImage, Files> image(RegionId region) const;
  // In place of whatever this node has of the region. The image's files have been opened.
  void install(const RegionImage& image) const;

  // Soon removes the commit's files that no region holds.
  void discard(CommitId commit) const;

 private:
  // Logs what `make` appends, given the region's head.
  void log(RegionId region, std::function<void(RegionHead&, Buffer&)> make, Completion done) const;
  void after_purge(RegionId region, const Advance& step, std::function<void()> then, Completion failed) const;

  StoreState* store_;
};

}  // namespace rowmill::storage
