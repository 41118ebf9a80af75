#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "actors/daemon/job_files.hpp"
#include "actors/daemon/job_host.hpp"
#include "actors/daemon/node.hpp"

namespace rowmill::actors {

// This node as a job's host. Its calls may wait for the disk and for other nodes.
class JobSite final : public JobHost {
 public:
  // The references must outlive it.
  JobSite(const Node& node, JobFiles& files, Inbox inbox)
      : node_(node), files_(files), inbox_(std::move(inbox)) {}
  ~JobSite() override;

  std::future<std::vector<engine::Split>> pin(const TableNeeds& needs) override;
  void start(uint64_t serial) override;
  void assign(uint64_t serial, StartJob job) override;
  void tell(uint64_t serial, Buffer frame) override;
  void end(uint64_t serial) override;
  void seal() override { is_sealed_ = true; }
  void close() override;

 private:
  struct Worker {
    std::unique_ptr<WorkerProcess> process;
    std::vector<std::string> output_stems;
  };
  struct Input {
    TableNeed need;
    catalog::SnapshotPtr snapshot;
    std::map<uint32_t, storage::ShippedSnapshot> shipped;  // by the host whose splits it covers
  };

  std::vector<engine::Split> take_snapshots(const TableNeeds& needs);
  std::vector<catalog::SnapshotPtr> from_catalog(const std::vector<TableNeed>& needs);
  storage::ShippedSnapshot ship(const storage::TableSnapshot& snapshot, const KeyRange& range);
  storage::ShippedSnapshot ship(const Input& input, const std::vector<KeyRange>& ranges);

  const Node& node_;
  JobFiles& files_;
  Inbox inbox_;
  std::vector<catalog::SnapshotPtr> copies_;  // keep the files
  std::vector<storage::ShippedSnapshot> lookups_;
  std::map<uint32_t, Input> inputs_;
  std::map<uint64_t, Worker> workers_;
  bool is_sealed_ = false;
};

}  // namespace rowmill::actors
