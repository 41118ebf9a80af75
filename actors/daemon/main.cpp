// rowmilld [--data DIR] [--config FILE] [--KEY VALUE]... [--on-demand]: the daemon. The rowmill command
// starts it. KEY is one of the file's, and beats it.
//
// With --on-demand it ends after its last session, and tells its starter through descriptor 3 either "ready"
// or why it could not start.
#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <list>
#include <span>
#include <thread>

#include "actors/catalog/local_catalog.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cluster/cluster_snapshots.hpp"
#include "actors/cluster/identity.hpp"
#include "actors/cluster/reads.hpp"
#include "actors/cluster/survey.hpp"
#include "actors/daemon/access.hpp"
#include "actors/daemon/administration.hpp"
#include "actors/daemon/courier.hpp"
#include "actors/daemon/job_board.hpp"
#include "actors/daemon/log.hpp"
#include "actors/daemon/plugin_spreader.hpp"
#include "actors/daemon/transfers.hpp"
#include "actors/gateway/listener.hpp"
#include "actors/gateway/supervisor.hpp"
#include "actors/master.hpp"
#include "kernel/base/installation.hpp"
#include "kernel/config/config.hpp"
#include "kernel/coordinator/local_coordinator.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using Lock = wire::StoreFolder::Lock;

constexpr int starter_pipe = 3;
// Of requests that wait to be handled or logged.
constexpr size_t max_waiting_bytes = size_t{16} << 20;
// Of the latest records, for a replica that has been away.
constexpr size_t tail_bytes = size_t{256} << 20;
// Whatever is still running this long after the daemon began to end is cut short, which the store survives.
constexpr unsigned shutdown_seconds = 4;

Config read_arguments(std::span<char*> arguments) {
  std::optional<fs::path> data;
  std::map<std::string_view, std::string_view> flags;
  Config config;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string_view flag = arguments[index];
    if (flag == "--data" && index + 1 < arguments.size()) {
      data = arguments[++index];
    } else if (flag == "--config" && index + 1 < arguments.size()) {
      config = Config::read(arguments[++index]);
    } else if (flag.starts_with("--") && flag != "--on-demand" && index + 1 < arguments.size()) {
      flags[flag.substr(2)] = arguments[++index];
    } else if (flag != "--on-demand") {
      throw Error(ErrorCode::invalid, "start the daemon with `rowmill serve`");
    }
  }
  for (const auto& [key, text] : flags) config.set(key, text);
  if (data) config.data = *data;
  config.complete();
  return config;
}

void tell_starter(std::string_view outcome) {
  const Descriptor pipe(starter_pipe);
  // A starter that has gone needs no answer.
  std::ignore = ::write(pipe.get(), outcome.data(), outcome.size());
}

void lock_store(wire::StoreFolder& folder, bool on_demand) {
  if (!on_demand && !folder.try_lock(Lock::resident)) {
    throw Error(ErrorCode::conflict, "another `rowmill serve` already serves " + folder.path().string());
  }
  if (folder.try_lock(Lock::store)) return;
  if (on_demand) throw Error(ErrorCode::unavailable, "another daemon has the store");
  log_info("waiting for the commands that use the store to end");
  folder.lock(Lock::store);
}

// Each client and each open file takes a descriptor.
void allow_all_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// Call before any thread starts, so that all of them leave these signals to await_signals.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&signals, number);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);  // unless under nohup
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// A signal from this process itself says that the actors have ended.
void await_signals(const sigset_t& signals, const caf::actor& master, cluster::Cluster* cluster,
                   const std::stop_token& stop) {
  for (int number = 0; ::sigwait(&signals, &number) == 0 && !stop.stop_requested();) {
    if (cluster != nullptr) cluster->hand_over();
    caf::anon_send(master, Stop{{}, "the daemon was shut down"});
  }
}

void start_deadline() {
  std::signal(SIGALRM, [](int /*signal*/) { ::_exit(0); });
  ::alarm(shutdown_seconds);
}

void run_actors(const Node& node, Access& access, const sigset_t& signals) {
  caf::actor_system_config settings;
  configure_scheduler(settings, std::max<size_t>(node.config.cores, 2));
  caf::actor_system system(settings);
  if (node.cluster != nullptr) node.cluster->start();
  if (node.spreader != nullptr) node.spreader->start();
  const caf::actor master = spawn_master(system, node, start_deadline);
  std::jthread watcher([&](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [thread = ::pthread_self()] { ::pthread_kill(thread, SIGINT); });
    await_signals(signals, master, node.cluster, stop);
  });

  const auto receive = [&](const wire::Peer& peer, wire::Frame frame) {
    const bool is_local = wire::public_key_of(peer).empty();
    if (is_local && node.workers.route(peer, frame)) return;
    const std::optional<wire::Caller> caller = is_local ? wire::Caller{} : access.screen(peer, frame);
    if (!caller) return;
    if (frame.size() <= wire::max_request_bytes)
      return caf::anon_send(master, Arrival{{}, peer, std::move(frame), *caller});
    Reply(node.transport, peer, frame.id())
        .fail({ErrorCode::invalid, fmt::format("a request has at most {} bytes", wire::max_request_bytes)});
  };
  node.transport.start(
      {receive, [&](const wire::Peer& peer) { caf::anon_send(master, PeerLost{{}, peer}); }});
  if (node.on_demand) tell_starter("ready");
  log_info(fmt::format("rowmill {} is ready, serving {}", version(), node.folder.path().string()));
  system.await_all_actors_done();
  if (node.cluster != nullptr) node.cluster->stop();
  node.transport.stop();
}

// Whatever keeps the tables: a cluster, or this machine by itself.
class Tables {
 public:
  Tables(const Config& config, const fs::path& folder, storage::Store& store, const sigset_t& signals) {
    if (!is_clustered(config)) {
      local_coordinator_.emplace(Environment::system(), folder / "catalog");
      local_catalog_.emplace(Environment::system(), *local_coordinator_, store);
      snapshots_ = std::make_unique<catalog::Snapshots>(folder / "snapshots", *local_catalog_, store);
      return;
    }
    // The wait for etcd can be interrupted.
    ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    cluster_ = std::make_unique<cluster::Cluster>(config, folder, store);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    snapshots_ = std::make_unique<cluster::ClusterSnapshots>(folder / "snapshots", *cluster_);
    reads_ = std::make_unique<cluster::Reads>(*cluster_, config.cores);
    cluster::serve_surveys(*cluster_, [&] { return check_files(store, *snapshots_); });
  }

  static bool is_clustered(const Config& config) { return !config.network.etcd.endpoints.empty(); }

  cluster::Cluster* cluster() { return cluster_.get(); }
  Coordinator& coordinator() {
    return cluster_ ? static_cast<Coordinator&>(cluster_->mirror()) : *local_coordinator_;
  }
  catalog::Catalog& catalog() { return cluster_ ? cluster_->catalog() : *local_catalog_; }
  catalog::Snapshots& snapshots() { return *snapshots_; }
  cluster::Reads* reads() { return reads_.get(); }

 private:
  std::optional<LocalCoordinator> local_coordinator_;
  std::optional<catalog::LocalCatalog> local_catalog_;
  std::unique_ptr<catalog::Snapshots> snapshots_;
  std::unique_ptr<cluster::Reads> reads_;
  std::unique_ptr<cluster::Cluster> cluster_;  // it stops before what it calls is destroyed
};

void serve(const Config& config, bool on_demand) {
  const wire::Keys keys =
      config.network.listen.empty() ? wire::Keys{} : wire::Keys::read_for_node(config.network.keys);
  std::map<std::string, Descriptor> listeners;
  for (const auto& [name, gateway] : config.gateways) {
    if (!gateway.address.empty()) listeners[name] = listen_for(name, gateway);
  }
  if (!on_demand && wire::StoreFolder::create(config.data))
    log_info("made a new store in " + config.data.string());
  wire::StoreFolder folder(config.data);
  lock_store(folder, on_demand);
  folder.protect();
  if (!Tables::is_clustered(config) && cluster::belongs_to_a_cluster(folder.path())) {
    throw Error(ErrorCode::conflict,
                "it is a node of a cluster; start it with `rowmill serve --listen --keys --etcd`, or reach "
                "another node with --connect");
  }
  fs::current_path("/");
  allow_all_descriptors();
  const sigset_t signals = block_signals();

  Environment& environment = Environment::system();
  wire::Transport transport;
  storage::Store store(environment, folder.path() / "store",
                       {.memtable_bytes = config.memtable_bytes,
                        .warn = [](const std::string& line) { log_warning(line); },
                        .tail_bytes = Tables::is_clustered(config) ? tail_bytes : 0});
  Tables tables(config, folder.path(), store, signals);
  Coordinator& coordinator = tables.coordinator();
  catalog::Catalog& catalog = tables.catalog();
  catalog::Snapshots& snapshots = tables.snapshots();
  loader::PluginIndex plugins({folder.path() / "plugins", bundled_plugin_folder()},
                              folder.run_folder() / "plugins");
  JobHistory history(folder.path(), [&](storage::CommitId commit) { return catalog.was_decided(commit); });
  fs::remove_all(work_folder(folder));
  environment.make_folder(work_folder(folder));
  Transfers transfers(folder, config.network);
  std::unique_ptr<Courier> courier;
  std::unique_ptr<PluginSpreader> spreader;
  if (tables.cluster() != nullptr) {
    courier = std::make_unique<Courier>(*tables.cluster(), transfers, plugins);
    spreader = std::make_unique<PluginSpreader>(*tables.cluster(), plugins);
  }
  WorkerPool workers(folder, transport, config.cores);
  transport.listen(folder.endpoint(), max_waiting_bytes);
  Access access(coordinator, transport, keys.server_key);
  if (!config.network.listen.empty()) {
    transport.listen_securely(
        config.network.listen, keys.own, [&access](const std::string& key) { return access.admits(key); },
        max_waiting_bytes, wire::max_request_bytes);
  }
  std::list<GatewaySupervisor> gateways;
  for (auto& [name, listener] : listeners)
    gateways.emplace_back(name, config.gateways.at(name), std::move(listener), folder.path(), plugins);
  Node node{config,           folder,         transport,     store,         coordinator, catalog,
            snapshots,        plugins,        workers,       history,       transfers,   on_demand,
            tables.cluster(), tables.reads(), courier.get(), spreader.get()};
  std::optional<JobBoard> board;
  if (node.cluster != nullptr) node.board = &board.emplace(node);
  run_actors(node, access, signals);
  log_info("stopped");
}

}  // namespace
}  // namespace rowmill::actors

int main(int argc, char** argv) {
  using namespace rowmill::actors;
  const std::span arguments(argv + 1, argv + argc);
  const bool on_demand = std::ranges::find(arguments, std::string_view("--on-demand")) != arguments.end();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a file at its limit is then an error like a full disk
  // Otherwise each page of a scan takes fresh memory from the kernel, which costs as much as the scan.
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
  try {
    start_log(on_demand);
    serve(read_arguments(arguments), on_demand);
    return 0;
  } catch (const std::exception& failure) {
    if (on_demand) tell_starter(failure.what());
    std::fprintf(stderr, "rowmill: %s\n", failure.what());
    return 1;
  }
}
