#include "actors/cluster/cluster_commit.hpp"

#include "actors/catalog/hidden_tables.hpp"
#include "actors/cluster/gather.hpp"
#include "actors/cluster/placing.hpp"
#include "actors/cluster/replica_messages.hpp"
#include "actors/cluster/table_edits.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::cluster {

namespace {

using catalog::TableChange;
using catalog::TablePtr;

class ClusterCommit {
 public:
  ClusterCommit(Cluster& cluster, const catalog::Commit& commit) : cluster_(cluster), commit_(commit) {}

  void carry_out() {
    std::vector<uint64_t> changed;
    std::optional<Error> loss;
    cluster_.persist([&](const ViewPtr& /*view*/) {
      const std::optional<Error> failure = storage::attempt([&] {
        while (!try_once(changed)) continue;
      });
      if (failure && failure->code() == ErrorCode::unavailable && is_lost()) loss = failure;
      if (failure && !loss) throw Error(*failure);
    });
    if (loss) throw Error(*loss);
    show_decision(cluster_, changed);
  }

 private:
  // Returns false if something else has changed one of the tables first.
  bool try_once(std::vector<uint64_t>& changed) {
    describe_files();
    std::vector<uint64_t> ids;
    for (const TableChange& change : commit_.tables) {
      ids.push_back(target_of(change));
      if (has_content(change) && !prepared_.contains(ids.back())) prepare(ids.back(), change);
    }

    const ViewPtr view = still_pending();
    if (!Swap{commit_.expected, {}}.fits(*view))
      throw Error(ErrorCode::conflict, "the commit is no longer this node's to make");
    Swap swap = Swap::of(*view, key_of("commit", commit_.id), std::nullopt);
    const auto add = [&](const Swap& part) {
      swap.expected.insert(part.expected.begin(), part.expected.end());
      swap.changes.insert(part.changes.begin(), part.changes.end());
    };
    add({commit_.expected, commit_.changes});
    changed.clear();
    for (size_t index = 0; index < ids.size(); ++index) {
      const TableChange& change = commit_.tables[index];
      const TablePtr table = view->table(ids[index]);
      if (!table) return false;
      TableRecord record = *view->records.at(table->id);
      const bool is_draft = std::exchange(record.draft_of, 0) != 0;
      if (is_draft && view->stored(name_key(table->name))) return false;
      if (is_draft) add(Swap::of(*view, name_key(table->name), value_of(table->id)));
      // The record names one commit, so each region must have attached the one before.
      if (!is_draft) ready_table(cluster_, *view, *table);
      record.table.schema = change.admit(is_draft ? nullptr : table.get());
      record.last_commit = commit_.id;
      record.changed_at = Environment::system().now_milliseconds();
      add(next_version(*view, record));
      if (!is_draft || has_content(change)) changed.push_back(table->id);
    }
    return decide(cluster_, swap);
  }

  static bool has_content(const TableChange& change) { return change.replace || !change.segments.empty(); }

  ViewPtr still_pending() const {
    ViewPtr view = cluster_.mirror().view();
    if (!view->commits.contains(commit_.id)) view = cluster_.mirror().refresh();
    if (view->commits.contains(commit_.id)) return view;
    throw Error(ErrorCode::unavailable,
                "the change was given up, since this node was out of touch with etcd");
  }

  NodeId holder_of(const std::string& file) const {
    const auto found = commit_.holders.find(file);
    return found == commit_.holders.end() || found->second == 0 ? cluster_.self() : found->second;
  }

  // Only a new commit can succeed.
  bool is_lost() const {
    const ViewPtr view = cluster_.mirror().view();
    return !view->commits.contains(commit_.id) || std::ranges::any_of(commit_.holders, [&](const auto& file) {
      return !view->is_up(holder_of(file.first));
    });
  }

  void describe_files() {
    std::map<NodeId, OpenCommitFiles> requests;
    for (const TableChange& change : commit_.tables) {
      for (const std::string& name : change.segments) {
        if (!entries_.contains(name)) add_file(requests[holder_of(name)].files, name);
      }
    }
    std::vector<std::future<Outcome<SegmentEntries>>> answers;
    answers.reserve(requests.size());
    for (const auto& [node, request] : requests) answers.push_back(cluster_.peers().send(node, request));
    for (auto& answer : answers) {
      const Outcome<SegmentEntries> outcome = answer.get();
      if (outcome.failure) throw Error(*outcome.failure);
      for (const storage::SegmentEntry& entry : outcome.reply.entries) entries_[entry.name] = entry;
    }
  }

  void add_file(CommitFiles& files, const std::string& name) const {
    if (!files.names.empty() && files.names.back() == name) return;
    files.names.push_back(name);
    files.holders.push_back(holder_of(name));
  }

  // The table of that name, or else a draft of one.
  uint64_t target_of(const TableChange& change) {
    const ViewPtr view = still_pending();
    const std::string name(plain_table_name(change.name));
    if (const auto existing = view->tables.find(name); existing != view->tables.end()) {
      change.admit(existing->second.get());
      return existing->second->id;
    }
    if (view->stored(name_key(name)))
      throw Error(ErrorCode::unavailable, "table " + quote(name) + " is being made");
    if (!view->table(drafts_[name])) drafts_[name] = make_draft(name, change);
    return drafts_[name];
  }

  uint64_t make_draft(const std::string& name, const TableChange& change) {
    if (!catalog::is_hidden(change.name)) check_table_name(change.name);
    const TableRecord record{{.name = name, .id = random_id(), .schema = change.admit(nullptr), .version = 1},
                             commit_.id};
    check_schema(record.table.schema);
    const std::vector<KeyRange> ranges = catalog::split_ranges(change.splits);
    Mirror& mirror = cluster_.mirror();
    try {
      RegionId region = take_region_ids(mirror, ranges.size());
      const ViewPtr view = mirror.view();
      std::vector<Swap> swaps{Swap::of(*view, key_of("table", record.table.id), value_of(record))};
      for (const storage::ReplicaSet& set : place_new_regions(*view, ranges.size()))
        swaps.push_back(Swap::of(*view, key_of("region", region++),
                                 value_of(Placement{record.table.id, ranges[swaps.size() - 1], set})));
      swap_each(mirror, swaps);
    } catch (const Error& error) {
      // Whatever came of a draft, it goes with the commit.
      throw error.code() == ErrorCode::uncertain ? Error(ErrorCode::unavailable, error.what()) : error;
    }
    if (!mirror.view()->table(record.table.id)) mirror.refresh();
    return record.table.id;
  }

  // The replicas fetch the files first, so that their regions' writes do not wait for that.
  void prepare(uint64_t id, const TableChange& change) {
    const ViewPtr view = cluster_.mirror().view();
    const TablePtr table = view->table(id);
    if (!table) return;
    std::map<NodeId, OpenCommitFiles> copies;
    std::map<NodeId, Prepare> requests;
    std::set<RegionId> regions;
    for (const std::string& name : change.segments) {
      const storage::SegmentEntry& entry = entries_.at(name);
      for (const RegionId region : table->region_ids({entry.first_row, entry.last_row + '\0'})) {
        const storage::ReplicaSet& set = view->placement(region)->set;
        for (const NodeId node : set.in_sync) add_file(copies[node].files, name);
        add_file(requests[set.primary].files, name);
        regions.insert(region);
      }
    }
    for (const RegionId region : table->region_ids()) {
      if (!change.replace && !regions.contains(region)) continue;
      Prepare& request = requests[view->placement(region)->set.primary];
      request.revision = view->revision;
      request.commit = commit_.id;
      request.replace = change.replace;
      request.regions.push_back(region);
    }
    storage::attempt([&] { ask_each(cluster_.peers(), copies); });
    ask_each(cluster_.peers(), requests);
    prepared_.insert(id);
  }

  Cluster& cluster_;
  const catalog::Commit& commit_;
  std::map<std::string, storage::SegmentEntry> entries_;
  std::map<std::string, uint64_t> drafts_;  // by name
  std::set<uint64_t> prepared_;             // tables
};

}  // namespace

void carry_out_commit(Cluster& cluster, const catalog::Commit& commit) {
  ClusterCommit(cluster, commit).carry_out();
}

}  // namespace rowmill::cluster
