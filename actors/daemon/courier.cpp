#include "actors/daemon/courier.hpp"

#include <fmt/format.h>

#include "actors/cluster/cluster.hpp"
#include "actors/daemon/log.hpp"
#include "kernel/loader/content_hash.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using cluster::NodeId;

constexpr auto renewal_interval = 10s;
// Time enough for another node to take the job over, even if etcd has been away.
constexpr auto keeping_time = 10min;
constexpr size_t max_relayed_downloads = 1024;

// Answered once the node has fetched them from the asker.
struct KeepFiles {
  using Reply = wire::Done;
  uint64_t id = 0;
  ROWMILL_MESSAGE("keep_files", id)
};

struct RenewFiles {
  using Reply = wire::Done;
  uint64_t id = 0;
  ROWMILL_MESSAGE("renew_files", id)
};

void ignore(const cluster::Outcome<wire::Done>& /*outcome*/) {}

std::vector<NodeId> nodes_that_are_up(const cluster::View& view) {
  std::vector<NodeId> nodes;
  nodes.reserve(view.up.size());
  for (const auto& [node, presence] : view.up) nodes.push_back(node);
  return nodes;
}

}  // namespace

Courier::Courier(cluster::Cluster& cluster, Transfers& transfers, loader::PluginIndex& plugins)
    : cluster_(cluster),
      transfers_(transfers),
      plugins_(plugins),
      renewer_(renewal_interval, [this] { renew_and_expire(); }) {
  cluster::Peers& peers = cluster_.peers();
  peers.serve_blocking<wire::BeginDownload>(
      [this](const wire::BeginDownload& request, NodeId /*asker*/) { return served(request.token)->list(); });
  peers.serve_blocking<wire::Download>([this](const wire::Download& request, NodeId /*asker*/) {
    return served(request.token)->read(request.parts, request.codec);
  });
  peers.serve_blocking<KeepFiles>([this](const KeepFiles& request, NodeId asker) {
    keep(request.id, asker);
    return wire::Done{};
  });
  peers.serve<RenewFiles>([this](const RenewFiles& request, const cluster::Answer& answer) {
    const std::lock_guard lock(mutex_);
    if (kept_.contains(request.id)) kept_[request.id].renewed_at = Clock::now();
    answer.send(wire::Done{});
  });
  peers.serve_blocking<wire::EndTransfer>([this](const wire::EndTransfer& request, NodeId /*asker*/) {
    transfers_.end({}, request.token);
    std::unique_lock lock(mutex_);
    const auto dropped = kept_.extract(request.token);
    lock.unlock();
    return wire::Done{};
  });
  renewer_.start();
}

Courier::Copy Courier::copy_elsewhere(uint64_t id, const std::shared_ptr<FileSet>& files, Nodes preferred) {
  std::unique_lock lock(mutex_);
  sets_[id] = files;
  lock.unlock();
  const cluster::ViewPtr view = cluster_.mirror().view();
  std::vector<NodeId> nodes = nodes_that_are_up(*view);
  std::ranges::sort(nodes, {}, [&](NodeId node) {
    return std::tuple(!view->takes_work(node), std::ranges::count(preferred, node) == 0, node ^ id);
  });
  auto renewal = std::make_shared<Renewal>(Renewal{id, 0});
  const std::optional<Error> failure = storage::attempt([&] {
    renewal->node = try_each(nodes, [&](NodeId node) { cluster_.peers().ask(node, KeepFiles{id}); });
  });
  if (failure && nodes.size() > 1)
    log_warning(failure->within("a job's files are on this node alone").what());
  lock.lock();
  if (!failure) renewals_.push_back(renewal);
  return {renewal->node, renewal};
}

void Courier::drop(uint64_t id, Nodes holders) {
  for (const NodeId node : holders) cluster_.peers().call(node, wire::EndTransfer{id}, ignore);
}

std::shared_ptr<FileSet> Courier::open(uint64_t id, Nodes holders) {
  if (id == 0) return std::make_shared<FileSet>(transfers_.folder(), wire::FileList{});
  if (auto known = find(id)) return known;
  wire::FileList list;
  with_context("cannot fetch the job's files", [&] {
    try_each(holders, [&](NodeId node) { list = cluster_.peers().ask(node, wire::BeginDownload{id}); });
  });
  auto files = std::make_shared<FileSet>(transfers_.folder(), std::move(list));
  const std::lock_guard lock(mutex_);
  if (auto sooner = sets_[id].lock()) return sooner;
  sets_[id] = files;
  return files;
}

void Courier::fill(uint64_t id, FileSet& files, Nodes holders, const std::function<bool(uint32_t)>& wanted) {
  files.complete(transfers_.shared(), wanted, [&](std::span<const wire::Parts> pieces) {
    const auto fetch_from = [&](NodeId node) {
      const auto ask = [&](const wire::Parts& parts) {
        return [coming = cluster_.peers().send(node, wire::Download{id, parts, wire::Codec::lz4})]() mutable {
          auto outcome = coming.get();
          if (outcome.failure) throw Error(*outcome.failure);
          return std::move(outcome.reply);
        };
      };
      wire::fetch_pieces(pieces, ask, [&](const wire::Parts& parts, const wire::Piece& piece) {
        files.write(parts, piece);
      });
    };
    with_context("cannot fetch the job's files", [&] { try_each(holders, fetch_from); });
  });
}

loader::PluginFile Courier::fetch_plugin(NodeId node, const loader::PluginFile& theirs,
                                         const std::string& hash) {
  for (const loader::PluginIndex::Entry& entry : plugins_.list()) {
    if (!entry.label || entry.path.filename() != fs::path(theirs.origin).filename()) continue;
    loader::PluginFile ours;
    if (!storage::attempt([&] { ours = plugins_.copy_of(entry.path).file_of(*entry.label); }) &&
        loader::hash_of(ours) == hash) {
      return ours;
    }
  }
  const auto copies = std::make_shared<std::deque<ScratchPath>>();
  const auto fetch = [&](std::string& path) {
    const fs::path source = cluster_.files().name_of(plugins_.copies_folder()) / fs::path(path).filename();
    path = copies->emplace_back(transfers_.folder()).path();
    cluster_.files().fetch(node, source, path, false);
  };
  return with_context("cannot fetch " + theirs.origin, [&] {
    loader::PluginFile ours = theirs;
    ours.lease = copies;
    fetch(ours.path);
    for (loader::PluginLibrary& library : ours.libraries) fetch(library.path);
    if (loader::hash_of(ours) != hash) throw Error(ErrorCode::damaged, "its copy has another hash");
    return ours;
  });
}

wire::FileList Courier::relay(const wire::BeginDownload& request) {
  wire::FileList list;
  NodeId holder = 0;
  const auto ask = [&](NodeId node) { list = cluster_.peers().ask(node, request); };
  if (storage::attempt([&] { holder = try_each(nodes_that_are_up(*cluster_.mirror().view()), ask); }))
    Transfers::fail_lost();
  const std::lock_guard lock(mutex_);
  if (relayed_.size() == max_relayed_downloads) relayed_.erase(relayed_.begin());
  relayed_[request.token] = holder;
  return list;
}

wire::Piece Courier::relay(const wire::Download& request) {
  std::unique_lock lock(mutex_);
  if (!relayed_.contains(request.token)) Transfers::fail_lost();
  const NodeId holder = relayed_[request.token];
  lock.unlock();
  auto outcome = cluster_.peers().send(holder, request).get();
  if (outcome.failure && outcome.failure->code() == ErrorCode::unavailable) Transfers::fail_lost();
  if (outcome.failure) throw Error(*outcome.failure);
  return std::move(outcome.reply);
}

void Courier::relay(const wire::EndTransfer& request) {
  const std::lock_guard lock(mutex_);
  if (const auto holder = relayed_.extract(request.token))
    cluster_.peers().call(holder.mapped(), request, ignore);
}

std::shared_ptr<FileSet> Courier::find(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto known = sets_.find(id);
  return known == sets_.end() ? nullptr : known->second.lock();
}

std::shared_ptr<FileSet> Courier::served(uint64_t id) {
  std::shared_ptr<FileSet> files = find(id);
  if (!files) files = transfers_.find_offer(id);
  if (!files) throw Error(ErrorCode::not_found, "the node that had them has lost them");
  return files;
}

void Courier::keep(uint64_t id, NodeId asker) {
  const std::array holders{asker};
  const std::shared_ptr<FileSet> files = open(id, holders);
  fill(id, *files, holders, [&](uint32_t file) { return files->list().files[file].shared.empty(); });
  const std::lock_guard lock(mutex_);
  kept_[id] = {files, Clock::now()};
}

void Courier::renew_and_expire() {
  std::vector<std::shared_ptr<FileSet>> expired;
  const std::lock_guard lock(mutex_);
  std::erase_if(sets_, [](const auto& known) { return known.second.expired(); });
  std::erase_if(renewals_, [this](const std::weak_ptr<const Renewal>& known) {
    const std::shared_ptr<const Renewal> renewal = known.lock();
    if (renewal) cluster_.peers().call(renewal->node, RenewFiles{renewal->id}, ignore);
    return !renewal;
  });
  std::erase_if(kept_, [&](const auto& kept) {
    const bool is_old = Clock::now() > kept.second.renewed_at + keeping_time;
    if (is_old) expired.push_back(kept.second.files);
    return is_old;
  });
}

NodeId Courier::try_each(Nodes nodes, const std::function<void(NodeId)>& work) {
  const cluster::ViewPtr view = cluster_.mirror().view();
  std::optional<Error> failure;
  for (const NodeId node : nodes) {
    if (node == cluster_.self() || !view->is_up(node)) continue;
    const std::optional<Error> latest = storage::attempt([&] { work(node); });
    if (!latest) return node;
    if (!failure || latest->code() == ErrorCode::unavailable) failure = latest->within(view->name_of(node));
  }
  throw failure.value_or(Error(ErrorCode::unavailable, "no node that has them is up"));
}

}  // namespace rowmill::actors
