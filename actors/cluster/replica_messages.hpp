// What nodes say to each other about regions. A `revision` is that of the sender's view: the receiver waits
// for one that is as new.
#pragma once

#include "actors/cluster/view.hpp"
#include "kernel/wire/messages.hpp"
#include "storage/replication/primary.hpp"
#include "storage/replication/replica_store.hpp"

namespace rowmill::cluster {

// From a primary to its followers

struct FollowerReports {
  std::vector<storage::FollowerReport> reports;
  ROWMILL_MESSAGE("follower_reports", reports)
};

struct Append {
  struct Part {
    RegionId region = 0;
    uint32_t epoch = 0;
    uint32_t term = 0;
    storage::Stamp after;
    uint64_t released = 0;
    std::string_view records;
    ROWMILL_FIELDS(region, epoch, term, after, released, records)
  };

  using Reply = FollowerReports;
  std::vector<Part> parts;
  bool is_plain = true;  // it has nothing but writes
  ROWMILL_MESSAGE("append", parts, is_plain)
};

// The follower fetches the image's files from the sender.
struct Install {
  using Reply = FollowerReports;
  uint32_t epoch = 0;
  uint32_t term = 0;
  uint64_t incarnation = 0;  // the sender's, within which its files' names are unique
  storage::RegionImage image;
  ROWMILL_MESSAGE("install", epoch, term, incarnation, image)
};

// To a primary

// Packs as the content does, and is not copied with its message.
struct SharedContent {
  std::shared_ptr<const storage::WriteContent> content;

  void pack(Packer& out) const { rowmill::pack(out, *content); }
  void unpack(PackedValue in) {
    const auto unpacked = std::make_shared<storage::WriteContent>();
    rowmill::unpack(in, *unpacked);
    content = unpacked;
  }
};

struct Written {
  struct Part {
    std::optional<wire::Failure> failure;
    std::vector<RowResult> results;
    ROWMILL_FIELDS(failure, results)
  };

  std::vector<Part> parts;
  ROWMILL_MESSAGE("written", parts)
};

// A primary takes the writes of its term in order. Once it has refused one as `unavailable`, it takes no
// later one.
struct Forward {
  struct Part {
    RegionId region = 0;
    uint32_t term = 0;
    uint64_t version = 0;  // of the table that the rows were checked against
    RequestId request;
    SharedContent rows;
    ROWMILL_FIELDS(region, term, version, request, rows)
  };

  using Reply = Written;
  uint64_t revision = 0;
  std::vector<Part> parts;
  ROWMILL_MESSAGE("forward", revision, parts)
};

// Answered once each position is committed, if the sender is still in sync.
struct Confirm {
  struct Part {
    RegionId region = 0;
    uint32_t epoch = 0;
    uint64_t position = 0;
    ROWMILL_FIELDS(region, epoch, position)
  };

  using Reply = wire::Done;
  uint64_t revision = 0;
  std::vector<Part> parts;
  ROWMILL_MESSAGE("confirm", revision, parts)
};

// Answered once the regions have committed what their table is in that view.
struct Settle {
  using Reply = wire::Done;
  uint64_t revision = 0;
  std::vector<RegionId> regions;
  bool before_change = false;  // another version is to follow
  ROWMILL_MESSAGE("settle", revision, regions, before_change)
};

// Some of a commit's files, and the node that wrote each.
struct CommitFiles {
  std::vector<std::string> names;  // oldest first
  std::vector<NodeId> holders;
  ROWMILL_FIELDS(names, holders)
};

struct Prepare {
  using Reply = wire::Done;
  uint64_t revision = 0;
  uint64_t commit = 0;
  bool replace = false;
  std::vector<RegionId> regions;
  CommitFiles files;
  ROWMILL_MESSAGE("prepare", revision, commit, replace, regions, files)
};

// At `row`, or else in its middle. Fails as `conflict` if it cannot be.
struct SplitRegion {
  using Reply = wire::Done;
  uint64_t revision = 0;
  RegionId region = 0;
  std::optional<std::string> row;
  ROWMILL_MESSAGE("split_region", revision, region, row)
};

// To any node

struct SegmentEntries {
  std::vector<storage::SegmentEntry> entries;
  ROWMILL_MESSAGE("segment_entries", entries)
};

// It fetches those that it lacks.
struct OpenCommitFiles {
  using Reply = SegmentEntries;
  CommitFiles files;
  ROWMILL_MESSAGE("open_commit_files", files)
};

struct AwaitView {
  using Reply = wire::Done;
  uint64_t revision = 0;
  ROWMILL_MESSAGE("await_view", revision)
};

}  // namespace rowmill::cluster
