#include "actors/daemon/administration.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "actors/daemon/access.hpp"
#include "actors/daemon/plugin_deployment.hpp"
#include "actors/daemon/plugin_listing.hpp"
#include "kernel/base/installation.hpp"

namespace rowmill::actors {
namespace {

const auto process_start = std::chrono::steady_clock::now();

wire::Done answer(const Node& node, const wire::CreateTable& request) {
  node.catalog.create(request.table, request.schema, request.splits);
  return {};
}

wire::Done answer(const Node& node, const wire::AlterTable& request) {
  node.catalog.alter(request.table, request.change);
  return {};
}

wire::Done answer(const Node& node, const wire::SplitTable& request) {
  node.catalog.split(request.table, request.row);
  return {};
}

wire::Done answer(const Node& node, const wire::SetTableEnabled& request) {
  node.catalog.set_enabled(request.table, request.enabled);
  return {};
}

wire::Done answer(const Node& node, const wire::DropTable& request) {
  node.catalog.drop(request.table);
  return {};
}

wire::Done answer(const Node& node, const wire::TruncateTable& request) {
  node.catalog.truncate(request.table);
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

wire::TableInfo answer(const Node& node, const wire::DescribeTable& request) {
  return describe(node, *node.catalog.at(request.table));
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
  std::vector<std::string> faults = node.store.check();
  if (const auto failure = storage::attempt([&] { node.coordinator.verify(); }))
    faults.emplace_back(failure->what());
  std::ranges::move(node.snapshots.check(), std::back_inserter(faults));
  return {faults};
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
  return list_plugins(node.plugins, node.folder.run_folder() / "inspections");
}

wire::Deployed answer(const Node& node, const wire::DeployPlugin& request) {
  return deploy(node.plugins, request);
}

wire::NodeStatus answer(const Node& node, const wire::GetStatus& /*request*/) {
  wire::NodeStatus status{.version = std::string(version()),
                          .folder = node.folder.path(),
                          .pid = ::getpid(),
                          .on_demand = node.on_demand,
                          .uptime_milliseconds = (std::chrono::steady_clock::now() - process_start) /
                                                 std::chrono::milliseconds(1)};
  for (const catalog::TablePtr& table : node.catalog.tables()) {
    ++status.tables;
    for (const wire::RegionInfo& region : describe(node, *table).regions) {
      ++status.regions;
      status.segment_bytes += region.segment_bytes;
      status.memtable_bytes += region.memtable_bytes;
    }
  }
  for (const wire::JobStatus& job : node.history.list()) status.running_jobs += job.ended() ? 0 : 1;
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

}  // namespace

bool inform(const Node& node, const wire::Frame& frame, const Reply& reply) {
  return answer_one_of<wire::DescribeTable, wire::ListTables, wire::ListJobs, wire::GetStatus>(node, frame,
                                                                                               reply);
}

void administer(const Node& node, const wire::Frame& frame, const Reply& reply) {
  using namespace wire;
  if (!answer_one_of<CreateTable, AlterTable, SplitTable, SetTableEnabled, DropTable, TruncateTable,
                     CreateSnapshot, ListSnapshots, RestoreSnapshot, CloneSnapshot, ExportSnapshot,
                     ImportSnapshot, DropSnapshot, CheckStore, ListPlugins, DeployPlugin, DetachJob,
                     ReadJobLog, Grant, Revoke, ListGrants, ListAddresses>(node, frame, reply)) {
    throw Error(ErrorCode::invalid, "unknown type of message " + quote(frame.type()));
  }
}

}  // namespace rowmill::actors
