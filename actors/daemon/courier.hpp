#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "actors/cluster/routine.hpp"
#include "actors/daemon/transfers.hpp"
#include "kernel/loader/plugin_index.hpp"

namespace rowmill::cluster {
class Cluster;
}

namespace rowmill::actors {

// Carries jobs' files and plugins between the nodes of a cluster. A job's files have one id on all of them.
// Any thread may call, and waits.
class Courier {
 public:
  using Nodes = std::span<const uint64_t>;
  struct Copy {
    uint64_t node = 0;                    // 0 if none could take it
    std::shared_ptr<const void> renewal;  // the copy is dropped some minutes after this has gone
  };

  // Make it before the cluster starts, and destroy it after that has stopped.
  Courier(cluster::Cluster& cluster, Transfers& transfers, loader::PluginIndex& plugins);

  // Serves `files` to other nodes for as long as they exist, and has one of those keep them: of `preferred`,
  // if possible.
  Copy copy_elsewhere(uint64_t id, const std::shared_ptr<FileSet>& files, Nodes preferred);
  // It does not wait.
  void drop(uint64_t id, Nodes holders);

  // This node's set of that id, which is made if there is none. With id 0, one that has no files.
  std::shared_ptr<FileSet> open(uint64_t id, Nodes holders);
  void fill(uint64_t id, FileSet& files, Nodes holders, const std::function<bool(uint32_t)>& wanted);

  // A private copy here of one on `node`, whose content has that hash.
  loader::PluginFile fetch_plugin(uint64_t node, const loader::PluginFile& theirs, const std::string& hash);

  // For a client whose download is on another node.
  wire::FileList relay(const wire::BeginDownload& request);
  wire::Piece relay(const wire::Download& request);
  void relay(const wire::EndTransfer& request);

 private:
  using Clock = std::chrono::steady_clock;
  struct Kept {
    std::shared_ptr<FileSet> files;
    Clock::time_point renewed_at;
  };
  struct Renewal {
    uint64_t id;
    uint64_t node;
  };

  std::shared_ptr<FileSet> find(uint64_t id);
  std::shared_ptr<FileSet> served(uint64_t id);
  void keep(uint64_t id, uint64_t asker);
  void renew_and_expire();
  // Tries the nodes that are up in turn, this one apart, and returns the first for which `work` did not
  // throw.
  uint64_t try_each(Nodes nodes, const std::function<void(uint64_t)>& work);

  cluster::Cluster& cluster_;
  Transfers& transfers_;
  loader::PluginIndex& plugins_;
  std::mutex mutex_;
  std::map<uint64_t, std::weak_ptr<FileSet>> sets_;
  std::map<uint64_t, Kept> kept_;
  std::vector<std::weak_ptr<const Renewal>> renewals_;
  std::map<uint64_t, uint64_t> relayed_;  // the node that has each download
  cluster::Routine renewer_;
};

}  // namespace rowmill::actors
