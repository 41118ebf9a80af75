// What the coordinator holds of a cluster, as of one revision. docs/formats/cluster.md lists its keys.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/catalog/catalog.hpp"
#include "kernel/base/pack.hpp"
#include "storage/replication/replica_set.hpp"

namespace rowmill::cluster {

using storage::has_node;
using storage::NodeId;
using storage::RegionId;

// A node that has joined, up or not.
struct Member {
  std::string address;    // tcp://HOST:PORT, for clients; it is the node's name
  bool draining = false;  // the master moves its replicas away
  ROWMILL_FIELDS(address, draining)
};

// A node that is up. It ends with the node's lease.
struct Presence {
  uint64_t incarnation = 0;  // random for each start
  uint64_t since = 0;        // a revision; the node that has been up longest is the master
  std::string peer_address;
  uint32_t cores = 0;
  bool leaving = false;  // it is shutting down, and takes no new work
  ROWMILL_FIELDS(incarnation, since, peer_address, cores, leaving)
};

struct TableRecord {
  catalog::Table table;      // without its regions
  uint64_t draft_of = 0;     // a commit: until that is decided, the table is hidden
  uint64_t last_commit = 0;  // which each region attaches, if it has prepared it
  int64_t changed_at = 0;
  ROWMILL_FIELDS(table, draft_of, last_commit, changed_at)
};

struct Placement {
  uint64_t table = 0;
  KeyRange range;
  storage::ReplicaSet set;
  // Of a half of a split: the region that it was cut from, and that one's last record.
  RegionId parent = 0;
  uint32_t parent_epoch = 0;
  uint64_t parent_position = 0;
  RegionId sibling = 0;
  ROWMILL_FIELDS(table, range, set, parent, parent_epoch, parent_position, sibling)
};

// A commit that is neither decided nor aborted.
struct PendingCommit {
  NodeId node = 0;
  uint64_t incarnation = 0;
  ROWMILL_FIELDS(node, incarnation)
};

// "KIND/0000000000000007". The kinds here are member, up, table, region and commit.
std::string key_of(std::string_view kind, uint64_t id);

template <class Record>
std::string value_of(const Record& record) {
  return std::string(to_packed(record).view());
}

// Immutable once it is shared.
struct View {
  uint64_t revision = 0;
  std::map<NodeId, Member> members;
  std::map<NodeId, Presence> up;
  std::map<uint64_t, std::shared_ptr<const TableRecord>> records;  // by the table's id
  std::map<RegionId, std::shared_ptr<const Placement>> placements;
  std::map<uint64_t, PendingCommit> commits;
  std::map<std::string, std::shared_ptr<const std::string>, std::less<>>
      entries;  // every key, as it is stored

  // With their regions.
  std::map<uint64_t, catalog::TablePtr> tables_by_id;            // drafts too
  std::map<std::string, catalog::TablePtr, std::less<>> tables;  // by name

  // Takes in changed keys. Returns the regions whose placement or table has changed.
  std::vector<RegionId> apply(const Coordinator::Entries& changes);

  // For the `expected` of a change.
  std::optional<std::string> stored(std::string_view key) const;
  // Each is null if there is none.
  catalog::TablePtr table(uint64_t id) const;
  const Placement* placement(RegionId region) const;

  bool is_up(NodeId node) const { return up.contains(node); }
  bool is_up(NodeId node, uint64_t incarnation) const;
  // Up, and neither leaving nor draining.
  bool takes_work(NodeId node) const;
  // 0 if no node is up.
  NodeId master() const;
  // Its address, for people.
  std::string name_of(NodeId node) const;
};

using ViewPtr = std::shared_ptr<const View>;

}  // namespace rowmill::cluster
