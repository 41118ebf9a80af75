#pragma once

#include <mutex>
#include <set>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/swaps.hpp"

namespace rowmill::cluster {

// The tables of a cluster, as the view has them. Any node changes them, by a compare-and-swap of their
// records, and the regions follow. A table whose name starts with a dot is hidden.
class ClusterCatalog final : public catalog::Catalog {
 public:
  explicit ClusterCatalog(Cluster& cluster) : cluster_(cluster) {}

  std::vector<catalog::TablePtr> tables() const override;
  catalog::TablePtr find(std::string_view name) const override;
  catalog::SnapshotPtr snapshot(const catalog::Table& table, const KeyRange& range) const override;
  std::vector<catalog::SnapshotPtr> snapshots(std::span<const Rows> wanted) const override;
  bool has_rows(const catalog::Table& table) const override;

  void create(const std::string& name, const Schema& schema, std::vector<std::string> splits) override;
  void set_enabled(std::string_view name, bool enabled) override;
  void alter(std::string_view name, const SchemaChange& change) override;
  void split(std::string_view name, const std::optional<std::string>& row) override;
  void split_outgrown(uint64_t bytes) override;
  void drop(std::string_view name) override;

  void begin(uint64_t commit) override;
  void commit(const catalog::Commit& commit) override;
  void abort(uint64_t commit) override;
  // A cluster's jobs record their own decisions.
  bool was_decided(uint64_t /*commit*/) const override { return false; }
  void forget_decision(uint64_t /*commit*/) override {}
  // Ends the commits that this node has given up while etcd was out of reach.
  void settle() override;

 private:
  void check_in_touch() const override;
  // Swaps in what `edit` makes of the latest state of the table, if anything. Returns the table's id.
  uint64_t edit_table(std::string_view name,
                      const std::function<std::optional<Swap>(const View&, const catalog::Table&)>& edit);
  void split_region(RegionId region, const std::optional<std::string>& row);

  Cluster& cluster_;
  std::mutex mutex_;
  std::set<uint64_t> begun_;
};

}  // namespace rowmill::cluster
