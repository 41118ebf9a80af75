#pragma once

#include <map>
#include <mutex>
#include <string>

#include "actors/cluster/routine.hpp"
#include "actors/daemon/plugin_folder.hpp"
#include "kernel/loader/plugin_index.hpp"
#include "kernel/wire/plugin_messages.hpp"

namespace rowmill::cluster {
class Cluster;
}

namespace rowmill::actors {

// Keeps the plugins folders of a cluster's nodes alike. The coordinator has the hash of each file. A node
// remembers what it last agreed to, and so tells a change of its own, which it announces once, from
// another's, which it follows. Any thread may call, and waits.
class PluginSpreader {
 public:
  // Make it before the cluster starts, and destroy it after that has stopped.
  PluginSpreader(cluster::Cluster& cluster, loader::PluginIndex& index);

  // From then on it looks for changes twice a second.
  void start() { watcher_.start(); }
  // Brings this node up to date, as far as it can. Unless the plugin is a bundled one, all nodes look too:
  // one may have a newer version, and one may have to take its job over.
  void prepare(loader::PluginKind kind, std::string_view name);

  // As list_plugins, after every node has looked. It names own files alike on every node.
  wire::PluginList list(const std::filesystem::path& cache);
  // As deploy. The last piece is answered once two nodes have the file, and all that are up can load it.
  wire::Deployed deploy(const wire::DeployPlugin& piece);

 private:
  // Under plugin/NAME. It stays when the file is removed, so that a node that was away does not bring that
  // back.
  struct Record {
    std::string hash;  // empty: removed
    uint64_t version = 0;
    int64_t changed_at = 0;
    uint64_t node = 0;  // where it changed
    ROWMILL_FIELDS(hash, version, changed_at, node)
  };
  struct Agreement {
    std::string hash;      // of the file here
    uint64_t version = 0;  // the latest that was heard of while it had that
    ROWMILL_FIELDS(hash, version)
    bool operator==(const Agreement&) const = default;
  };

  // Returns what went wrong, by file.
  std::map<std::string, Error> reconcile();
  void reconcile(const std::string& name, const PluginFolder::File& file);
  void follow(const std::string& name, const Record& record);
  void reconcile_or_throw(const std::string& name);
  void gather();
  void spread(const std::string& name);
  std::vector<wire::PluginInfo> named_alike(std::vector<wire::PluginInfo> plugins) const;

  cluster::Cluster& cluster_;
  loader::PluginIndex& index_;

  std::mutex mutex_;  // for the three below
  PluginFolder folder_;
  std::map<std::string, Agreement> agreed_;
  std::map<std::string, std::string> warnings_;

  std::mutex offering_;  // never held while asking another node
  std::map<std::string, std::string> offered_;

  cluster::Routine watcher_;
};

}  // namespace rowmill::actors
