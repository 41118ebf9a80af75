#include "actors/daemon/access.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "actors/cluster/cluster.hpp"
#include "actors/daemon/log.hpp"
#include "kernel/wire/cluster_messages.hpp"
#include "kernel/wire/file_messages.hpp"

namespace rowmill::actors {
namespace {

using wire::Role;

constexpr std::string_view grant_prefix = "grant/";
constexpr size_t max_name_bytes = 64;

// It runs its caller's commands.
constexpr std::string_view streaming_job = "streaming";

template <class... Requests>
bool is_one_of(const wire::Frame& frame) {
  return (frame.is<Requests>() || ...);
}

// Whatever is not listed needs an administrator.
Role least_role(const wire::Frame& frame) {
  using namespace wire;
  if (is_one_of<Scan, NextPage, CloseScan, CountRows, Hello, Goodbye, ListAddresses, ListTables,
                DescribeTable, ListSnapshots, ListJobs, WatchJob, ReadJobLog, ListPlugins, GetStatus,
                GetClusterStatus>(frame)) {
    return Role::read;
  }
  if (is_one_of<Mutate, Operate, CreateTable, FlushTable, CompactTable, CreateSnapshot, CloneSnapshot,
                DetachJob, KillJob, ListSharedPaths, BeginUpload, Upload, BeginDownload, Download,
                EndTransfer>(frame)) {
    return Role::write;
  }
  return frame.is<RunJob>() && frame.as<RunJob>().job != streaming_job ? Role::write : Role::admin;
}

// In the user's words, where the request's type would tell them little.
std::string describe(const wire::Frame& frame) {
  using namespace wire;
  if (frame.is<RunJob>()) return "the job " + quote(frame.as<RunJob>().job);
  if (is_one_of<Mutate, Operate>(frame)) return "a write";
  if (is_one_of<ListSharedPaths, BeginUpload>(frame))
    return "an import, a job or any other transfer of files";
  if (is_one_of<OfferSnapshot, ImportUpload>(frame)) return "a snapshot's export or import";
  return "the request " + quote(frame.type());
}

void require_role(const wire::Frame& frame, std::optional<Role> role) {
  if (!role) throw Error(ErrorCode::denied, "access denied: this key has been revoked");
  if (role == Role::admin) return;
  const Role least = least_role(frame);
  if (role >= least) return;
  throw Error(ErrorCode::denied,
              fmt::format("access denied: {} needs the role {}, and this key has the role {}",
                          describe(frame), wire::name_of(least), wire::name_of(*role)));
}

std::string entry_of(const std::string& name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-.@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (name.empty() || name.size() > max_name_bytes || !std::ranges::all_of(name, is_allowed)) {
    throw Error(ErrorCode::invalid, fmt::format("a key's name is 1 to {} letters, digits and _-.@, not {}",
                                                max_name_bytes, quote(name)));
  }
  return std::string(grant_prefix) + name;
}

void refresh(const Node& node) {
  if (node.cluster != nullptr) node.coordinator.verify();
}

void spread(const Node& node) {
  if (node.cluster != nullptr) node.cluster->spread_view();
}

}  // namespace

std::optional<Role> Access::role_of(std::string_view public_key) {
  if (public_key == node_key_) return Role::admin;
  const auto known = entries_.find(public_key);
  const std::string_view likely = known == entries_.end() ? grant_prefix : std::string_view(known->second);
  for (const std::string_view prefix : {likely, grant_prefix}) {
    for (const auto& [entry, value] : coordinator_.read(prefix)) {
      auto found = from_packed<wire::Grant>(value);
      if (found.public_key != public_key) continue;
      entries_.insert_or_assign(std::move(found.public_key), entry);
      return found.role;
    }
  }
  return std::nullopt;
}

std::optional<wire::Caller> Access::screen(const wire::Peer& peer, const wire::Frame& frame) {
  const Reply reply(transport_, peer, frame.id());
  std::optional<wire::Caller> caller;
  reply.guard([&] {
    const std::optional<Role> role = role_of(wire::public_key_of(peer));
    // Answered even if the key has been revoked, since a failure with id 0 would end requests under way.
    if (frame.is<wire::Probe>()) return reply.send(wire::Probe{});
    require_role(frame, role);
    if (frame.is<wire::ListAddresses>()) return reply.send(list_addresses(coordinator_));
    caller = {.role = role.value_or(Role::read), .is_remote = true};
  });
  return caller;
}

wire::Addresses list_addresses(Coordinator& coordinator) {
  wire::Addresses addresses;
  for (const auto& [key, value] : coordinator.read("member/"))
    addresses.nodes.push_back(from_packed<cluster::Member>(value).address);
  return addresses;
}

wire::Done grant(const Node& node, const wire::Grant& request) {
  const std::string entry = entry_of(request.name);
  if (request.role > Role::admin || !wire::is_key(request.public_key))
    throw Error(ErrorCode::invalid, "a grant needs a role and a public key in Z85");
  // Otherwise a key would outlive its revocation, under another name.
  for (const wire::Grant& other : list_grants(node).grants) {
    if (other.public_key == request.public_key && other.name != request.name)
      throw Error(ErrorCode::conflict, "that key has been granted to " + quote(other.name));
  }
  const std::string value = cluster::value_of(request);
  if (!node.coordinator.swap({{entry, std::nullopt}}, {{entry, value}}) &&
      node.coordinator.read(entry)[entry] != value) {
    throw Error(ErrorCode::conflict,
                fmt::format("{0} has a key already; run `rowmill revoke {0}` first", request.name));
  }
  spread(node);
  log_info(fmt::format("granted the role {} to {}", wire::name_of(request.role), request.name));
  return {};
}

wire::Done revoke(const Node& node, const wire::Revoke& request) {
  const std::string entry = entry_of(request.name);
  refresh(node);
  if (!node.coordinator.read(entry).contains(entry))
    throw Error(ErrorCode::not_found,
                fmt::format("{} has no key; `rowmill grants` lists those who do", request.name));
  node.coordinator.swap({}, {{entry, std::nullopt}});
  spread(node);
  log_info("revoked the key of " + request.name);
  return {};
}

wire::GrantList list_grants(const Node& node) {
  refresh(node);
  wire::GrantList list;
  for (const auto& [entry, value] : node.coordinator.read(grant_prefix))
    list.grants.push_back(from_packed<wire::Grant>(value));
  return list;
}

}  // namespace rowmill::actors
