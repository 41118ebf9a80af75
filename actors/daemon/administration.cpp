#include "actors/daemon/administration.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "actors/catalog/hidden_tables.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cluster/health.hpp"
#include "actors/cluster/reads.hpp"
#include "actors/cluster/survey.hpp"
#include "actors/daemon/access.hpp"
#include "actors/daemon/file_requests.hpp"
#include "actors/daemon/job_board.hpp"
#include "actors/daemon/plugin_deployment.hpp"
#include "actors/daemon/plugin_listing.hpp"
#include "actors/daemon/plugin_spreader.hpp"
#include "kernel/base/installation.hpp"

namespace rowmill::actors {
namespace {

using catalog::unhidden;

const auto process_start = std::chrono::steady_clock::now();

wire::Done answer(const Node& node, const wire::CreateTable& request) {
  if (catalog::is_hidden(request.table)) check_table_name(request.table);
  node.catalog.create(request.table, request.schema, request.splits);
  return {};
}

wire::Done answer(const Node& node, const wire::AlterTable& request) {
  node.catalog.alter(unhidden(request.table), request.change);
  return {};
}

wire::Done answer(const Node& node, const wire::SplitTable& request) {
  node.catalog.split(unhidden(request.table), request.row);
  return {};
}

wire::Done answer(const Node& node, const wire::SetTableEnabled& request) {
  node.catalog.set_enabled(unhidden(request.table), request.enabled);
  return {};
}

wire::Done answer(const Node& node, const wire::DropTable& request) {
  node.catalog.drop(unhidden(request.table));
  return {};
}

wire::Done answer(const Node& node, const wire::TruncateTable& request) {
  node.catalog.truncate(std::string(unhidden(request.table)));
  return {};
}

wire::TableNames answer(const Node& node, const wire::ListTables& /*request*/) {
  wire::TableNames names;
  for (const catalog::TablePtr& table : node.catalog.tables()) names.tables.push_back(table->name);
  return names;
}

wire::TableInfo describe(const Node& node, const catalog::Table& table) {
  wire::TableInfo info{table.name, table.enabled, table.schema};
  for (const auto& [id, range] : table.regions) {
    const storage::RegionStats stats = node.store.stats(id);
    info.regions.push_back({id, range, stats.segments, stats.segment_bytes, stats.memtable_bytes});
  }
  return info;
}

std::vector<wire::TableInfo> describe_all(const Node& node) {
  const std::vector<catalog::TablePtr> tables = node.catalog.tables();
  if (node.cluster != nullptr)
    return cluster::describe_tables(*node.cluster, *node.cluster->mirror().view(), tables);
  std::vector<wire::TableInfo> infos(tables.size());
  std::ranges::transform(tables, infos.begin(),
                         [&](const catalog::TablePtr& table) { return describe(node, *table); });
  return infos;
}

wire::TableInfo answer(const Node& node, const wire::DescribeTable& request) {
  if (node.cluster == nullptr) return describe(node, *node.catalog.at(request.table));
  const cluster::ViewPtr view = node.cluster->mirror().view();
  const catalog::TablePtr table = cluster::table_named(*node.cluster, *view, request.table);
  return cluster::describe_tables(*node.cluster, *view, {&table, 1}).front();
}

wire::Done answer(const Node& node, const wire::CreateSnapshot& request) {
  node.snapshots.take(request.snapshot, request.table);
  return {};
}

wire::SnapshotList answer(const Node& node, const wire::ListSnapshots& /*request*/) {
  wire::SnapshotList list;
  for (const auto& [name, table, taken_at, bytes, problem] : node.snapshots.list()) {
    list.snapshots.push_back({name, table, taken_at, bytes, problem});
  }
  return list;
}

wire::Done answer(const Node& node, const wire::RestoreSnapshot& request) {
  node.snapshots.restore(request.snapshot);
  return {};
}

wire::Done answer(const Node& node, const wire::CloneSnapshot& request) {
  node.snapshots.clone(request.snapshot, request.table);
  return {};
}

wire::Done answer(const Node& node, const wire::ExportSnapshot& request) {
  node.snapshots.export_to(request.snapshot, request.path);
  return {};
}

wire::SnapshotName answer(const Node& node, const wire::ImportSnapshot& request) {
  return {node.snapshots.import_from(request.path, request.snapshot)};
}

wire::Done answer(const Node& node, const wire::DropSnapshot& request) {
  node.snapshots.drop(request.snapshot);
  return {};
}

wire::Faults answer(const Node& node, const wire::CheckStore& /*request*/) {
  if (node.cluster != nullptr) return {cluster::check_nodes(*node.cluster)};
  std::vector<std::string> faults = check_files(node.store, node.snapshots);
  if (const auto failure = storage::attempt([&] { node.coordinator.verify(); }))
    faults.emplace_back(failure->what());
  return {faults};
}

wire::ClusterStatus answer(const Node& node, const wire::GetClusterStatus& /*request*/) {
  return node.cluster == nullptr ? wire::ClusterStatus{} : cluster::cluster_status(*node.cluster);
}

wire::Done answer(const Node& node, const wire::DrainNode& request) {
  if (node.cluster == nullptr)
    throw Error(ErrorCode::conflict, "this store is on one machine; only a cluster's nodes can be drained");
  cluster::set_draining(*node.cluster, request);
  return {};
}

wire::JobList answer(const Node& node, const wire::ListJobs& request) {
  return {node.history.list(request.id)};
}

wire::Done answer(const Node& node, const wire::DetachJob& /*request*/) {
  node.history.save();
  return {};
}

wire::JobLog answer(const Node& node, const wire::ReadJobLog& request) {
  return {node.history.read_log(request.id)};
}

wire::PluginList answer(const Node& node, const wire::ListPlugins& /*request*/) {
  const std::filesystem::path cache = node.folder.run_folder() / "inspections";
  return node.spreader != nullptr ? node.spreader->list(cache) : list_plugins(node.plugins, cache);
}

wire::Deployed answer(const Node& node, const wire::DeployPlugin& request) {
  return node.spreader != nullptr ? node.spreader->deploy(request) : deploy(node.plugins, request);
}

wire::NodeStatus answer(const Node& node, const wire::GetStatus& /*request*/) {
  wire::NodeStatus status{.version = std::string(version()),
                          .folder = node.folder.path(),
                          .pid = ::getpid(),
                          .on_demand = node.on_demand,
                          .uptime_milliseconds = (std::chrono::steady_clock::now() - process_start) /
                                                 std::chrono::milliseconds(1)};
  for (const wire::TableInfo& table : describe_all(node)) {
    ++status.tables;
    for (const wire::RegionInfo& region : table.regions) {
      ++status.regions;
      status.segment_bytes += region.segment_bytes;
      status.memtable_bytes += region.memtable_bytes;
    }
  }
  for (const wire::JobStatus& job : node.history.list()) status.running_jobs += job.ended() ? 0 : 1;
  if (node.board != nullptr) status.running_jobs = node.board->running();
  return status;
}

wire::Done answer(const Node& node, const wire::Grant& request) { return grant(node, request); }
wire::Done answer(const Node& node, const wire::Revoke& request) { return revoke(node, request); }
wire::GrantList answer(const Node& node, const wire::ListGrants& /*request*/) { return list_grants(node); }

wire::Addresses answer(const Node& node, const wire::ListAddresses& /*request*/) {
  return list_addresses(node.coordinator);
}

template <class... Requests>
bool answer_one_of(const Node& node, const wire::Frame& frame, const Reply& reply) {
  return ((frame.is<Requests>() && (reply.send(answer(node, frame.as<Requests>())), true)) || ...);
}

// On one machine, each region's actor does it.
bool flush_in_cluster(const Node& node, const wire::Frame& frame, const Reply& reply) {
  const bool compact = frame.is<wire::CompactTable>();
  if (!compact && !frame.is<wire::FlushTable>()) return false;
  const std::string table =
      compact ? frame.as<wire::CompactTable>().table : frame.as<wire::FlushTable>().table;
  cluster::flush_table(*node.cluster, table, compact,
                       [&](uint64_t done, uint64_t total) { reply.send(wire::WorkProgress{done, total}); });
  reply.send(wire::Done{});
  return true;
}

}  // namespace

std::vector<std::string> check_files(storage::Store& store, const catalog::Snapshots& snapshots) {
  std::vector<std::string> faults = store.check();
  std::ranges::move(snapshots.check(), std::back_inserter(faults));
  return faults;
}

bool inform(const Node& node, const wire::Frame& frame, const Reply& reply) {
  if (node.cluster != nullptr && (frame.is<wire::DescribeTable>() || frame.is<wire::GetStatus>()))
    return false;
  return answer_one_of<wire::DescribeTable, wire::ListTables, wire::ListJobs, wire::GetStatus>(node, frame,
                                                                                               reply);
}

void administer(const Node& node, const wire::Frame& frame, const Reply& reply) {
  using namespace wire;
  if (transfer_files(node, frame, reply)) return;
  if (node.cluster != nullptr && flush_in_cluster(node, frame, reply)) return;
  if (!answer_one_of<DescribeTable, GetStatus, GetClusterStatus, DrainNode, CreateTable, AlterTable,
                     SplitTable, SetTableEnabled, DropTable, TruncateTable, CreateSnapshot, ListSnapshots,
                     RestoreSnapshot, CloneSnapshot, ExportSnapshot, ImportSnapshot, DropSnapshot, CheckStore,
                     ListPlugins, DeployPlugin, DetachJob, ReadJobLog, Grant, Revoke, ListGrants,
                     ListAddresses>(node, frame, reply)) {
    throw Error(ErrorCode::invalid, "unknown type of message " + quote(frame.type()));
  }
}

}  // namespace rowmill::actors
