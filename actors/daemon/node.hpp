#pragma once

#include "actors/catalog/catalog.hpp"
#include "actors/catalog/snapshots.hpp"
#include "actors/daemon/job_history.hpp"
#include "actors/daemon/worker_pool.hpp"
#include "kernel/config/config.hpp"
#include "kernel/loader/plugin_index.hpp"
#include "kernel/wire/store_folder.hpp"
#include "kernel/wire/transport.hpp"
#include "storage/store.hpp"

namespace rowmill::cluster {
class Cluster;
class Reads;
}  // namespace rowmill::cluster

namespace rowmill::actors {

class Courier;
class JobBoard;
class PluginSpreader;
class Transfers;

// The daemon's parts, as its actors see them. Each may be called from any thread, and outlives the actors.
struct Node {
  const Config& config;
  const wire::StoreFolder& folder;
  wire::Transport& transport;
  storage::Store& store;
  Coordinator& coordinator;
  catalog::Catalog& catalog;
  catalog::Snapshots& snapshots;
  loader::PluginIndex& plugins;
  WorkerPool& workers;
  JobHistory& history;
  Transfers& transfers;
  bool on_demand;
  cluster::Cluster* cluster = nullptr;  // null for a store on one machine
  cluster::Reads* reads = nullptr;      // the same
  Courier* courier = nullptr;           // the same
  PluginSpreader* spreader = nullptr;   // the same
  JobBoard* board = nullptr;            // the same
};

}  // namespace rowmill::actors
