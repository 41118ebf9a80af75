// The commands that show a store's nodes, and take one out of a cluster.
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "client/command/command.hpp"
#include "kernel/wire/cluster_messages.hpp"

namespace rowmill::command {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Parameter status_options[] = {
    {"--wait-healthy", "", "Return once every region has all its replicas in sync; on one machine, at once"}};
constexpr Parameter drain_parameters[] = {
    {"NODE", "", "Its address, as `status` shows it; tcp:// may be left out", Occurs::once},
    {"--cancel", "", "Let the node hold regions again"}};

constexpr std::chrono::milliseconds poll_interval{100};
// How long `serve` may take to get hold of its folder.
constexpr std::chrono::seconds start_patience{5};
constexpr std::chrono::seconds note_interval{2};
constexpr size_t troubles_on_a_terminal = 20;

// Says now and then what a long wait is for.
class Wait {
 public:
  bool has_just_begun() const { return Clock::now() - started_ < start_patience; }

  void pause(const std::string& reason) {
    if (Clock::now() - noted_at_ >= note_interval && reason != note_) {
      tell("waiting: " + (note_ = reason));
      noted_at_ = Clock::now();
    }
    std::this_thread::sleep_for(poll_interval);
  }

  // Waits for a node that answers.
  wire::ClusterStatus ask(Store& store) {
    while (true) {
      try {
        return store.client().connection().call(wire::GetClusterStatus{});
      } catch (const Error& failure) {
        const bool may_start = !store.is_remote() && has_just_begun();
        if (failure.code() != ErrorCode::unavailable && !may_start) throw;
        pause(failure.what());
      }
    }
  }

 private:
  Clock::time_point started_ = Clock::now();
  Clock::time_point noted_at_ = started_;
  std::string note_;
};

wire::ClusterStatus await_health(Store& store) {
  Wait wait;
  // An on-demand daemon would otherwise open a new folder before the `serve` that has just made it.
  while (!store.is_remote() && !std::filesystem::exists(store.folder() / "store") && wait.has_just_begun())
    wait.pause("the store has not been opened yet");
  while (true) {
    wire::ClusterStatus cluster = wait.ask(store);
    if (cluster.problem.empty()) return cluster;
    wait.pause(cluster.problem);
  }
}

void show_nodes(Output& output, const wire::ClusterStatus& cluster) {
  const bool for_people = output.style().format == Format::table;
  std::vector<Item> items;
  items.reserve(cluster.nodes.size());
  for (const wire::NodeInfo& node : cluster.nodes)
    items.push_back({node.address, node.state, node.master, node.draining, node.regions, node.primaries});
  if (for_people) output.buffer().append("\n");
  output.items({"node", "state", "master", "draining", "regions", "primaries"}, items);
  if (cluster.troubles.empty()) return;

  items.clear();
  for (const wire::RegionTrouble& region : cluster.troubles) {
    if (for_people && items.size() == troubles_on_a_terminal) break;
    items.push_back({region.table, region.region, region.has_primary ? "under-replicated" : "no primary",
                     region.in_sync, region.wanted});
  }
  if (for_people) output.buffer().append("\n");
  output.items({"table", "region", "trouble", "in_sync", "wanted"}, items);
  if (items.size() < cluster.troubles.size())
    output.buffer().append(fmt::format("and {} more\n", cluster.troubles.size() - items.size()));
}

void status(Invocation& call) {
  const wire::ClusterStatus cluster = call.arguments.has("--wait-healthy")
                                          ? await_health(call.store)
                                          : call.store.client().connection().call(wire::GetClusterStatus{});
  const wire::NodeStatus node = call.store.client().status();
  std::vector<std::string_view> names{
      "version", "folder",  "pid",           "on_demand",      "uptime_milliseconds",
      "tables",  "regions", "segment_bytes", "memtable_bytes", "running_jobs"};
  Item item{node.version, node.folder,  node.pid,           node.on_demand,      node.uptime_milliseconds,
            node.tables,  node.regions, node.segment_bytes, node.memtable_bytes, node.running_jobs};
  if (cluster.nodes.empty()) return call.output.item(names, item);

  const auto add = [&](std::string_view name, Value value) {
    names.push_back(name);
    item.push_back(std::move(value));
  };
  add("nodes", cluster.nodes.size());
  add("nodes_up", std::ranges::count(cluster.nodes, "up", &wire::NodeInfo::state));
  add("under_replicated", std::ranges::count_if(cluster.troubles, [](const wire::RegionTrouble& region) {
        return region.in_sync < region.wanted;
      }));
  add("without_primary", std::ranges::count(cluster.troubles, false, &wire::RegionTrouble::has_primary));
  add("etcd", cluster.etcd_problem.empty() ? "in touch" : cluster.etcd_problem);
  add("healthy", cluster.problem.empty());
  if (!cluster.problem.empty()) add("problem", cluster.problem);
  call.output.item(names, item);
  show_nodes(call.output, cluster);
}

void await_empty(Store& store, const std::string& address) {
  Wait wait;
  for (uint64_t most = 0;;) {
    const wire::ClusterStatus cluster = wait.ask(store);
    uint64_t left = 0;
    for (const wire::NodeInfo& node : cluster.nodes) {
      if (node.address != address) continue;
      if (!node.draining) throw Error(ErrorCode::conflict, "the drain of " + address + " has been cancelled");
      left += node.regions;
    }
    if (left == 0) return;
    most = std::max(most, left);
    wait.pause(fmt::format("{} still has {} of {} replicas{}{}", address, left, most,
                           cluster.problem.empty() ? "" : "; ", cluster.problem));
  }
}

void drain(Invocation& call) {
  std::string address = call.arguments.text("NODE");
  if (!address.starts_with("tcp://")) address.insert(0, "tcp://");
  const bool cancel = call.arguments.has("--cancel");
  call.store.client().connection().call(wire::DrainNode{address, cancel});
  if (cancel)
    return call.output.confirm({"node", "result"}, {address, "cancelled"}, address + " takes regions again");
  await_empty(call.store, address);
  call.output.confirm({"node", "result"}, {address, "drained"}, address + " is empty, and may be stopped");
}

}  // namespace

std::vector<Command> status_commands() {
  return {
      {"status",
       "Show the daemon, the size of its store, and a cluster's nodes",
       "--format jsonl",
       status,
       {status_options}},
      {"drain", "Move every region off a node of a cluster", "tcp://node3:7000", drain, {drain_parameters}},
  };
}

}  // namespace rowmill::command
