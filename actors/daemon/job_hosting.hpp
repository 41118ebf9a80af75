#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "actors/cluster/cluster.hpp"
#include "actors/daemon/job_host.hpp"
#include "actors/daemon/job_records.hpp"
#include "actors/daemon/node.hpp"

namespace rowmill::actors {

// Both ends of a job's use of another node as a host. What this node does for a job of another's ends when
// that node goes, or when the job ends or starts again. Any thread may call.
class JobHosting {
 public:
  // Call before the cluster starts, and destroy it after the cluster has stopped.
  explicit JobHosting(const Node& node);
  ~JobHosting();

  // For a job that this node supervises. If `host` fails, `inbox` gets a HostLost.
  std::unique_ptr<JobHost> reach(cluster::NodeId host, const JobEntry& job, const JobHost::Inbox& inbox);
  // Where a host keeps a run's text output, relative to its store's folder.
  static std::filesystem::path folder_for(storage::CommitId commit);

 private:
  class Guest;
  class RemoteHost;

  template <class Order>
  void serve();
  void dismiss_orphans(const cluster::View& view);

  const Node& node_;
  cluster::Cluster& cluster_;
  std::mutex mutex_;
  std::map<storage::CommitId, std::shared_ptr<Guest>> guests_;
  std::map<std::pair<storage::CommitId, cluster::NodeId>, JobHost::Inbox> inboxes_;
};

}  // namespace rowmill::actors
