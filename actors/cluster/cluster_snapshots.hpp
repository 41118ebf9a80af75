#pragma once

#include <chrono>

#include "actors/catalog/snapshots.hpp"

namespace rowmill::cluster {

class Cluster;
struct View;

// A cluster's named snapshots. Each is a copy of its rows in a hidden table, which is replicated like any
// other, and a key that says what they were. Those that this node made while it was a store on one machine
// are served from its folder, until settle() has moved them into the cluster.
class ClusterSnapshots final : public catalog::Snapshots {
 public:
  ClusterSnapshots(std::filesystem::path folder, Cluster& cluster);

  void take(const std::string& name, const std::string& table) override;
  std::vector<Summary> list() const override;
  void drop(const std::string& name) override;
  void settle() override;

 private:
  Content open(const std::string& name) const override;
  void keep(const Content& content) override;
  void check_vacant(const std::string& name) const;
  void copy_in(const Content& content);
  void adopt(const std::string& name);

  Cluster& cluster_;
  std::chrono::steady_clock::time_point next_adoption_;  // only settle() uses it
};

}  // namespace rowmill::cluster
