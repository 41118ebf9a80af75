#include "actors/daemon/plugin_spreader.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <rowmill/text.hpp>

#include "actors/cluster/cluster.hpp"
#include "actors/daemon/log.hpp"
#include "actors/daemon/plugin_deployment.hpp"
#include "actors/daemon/plugin_inspection.hpp"
#include "actors/daemon/plugin_listing.hpp"
#include "kernel/base/random.hpp"
#include "kernel/base/sealed_file.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using cluster::NodeId;

constexpr std::string_view key_prefix = "plugin/";
// It lies with the files, so that the loss of the whole folder does not pass for their removal.
constexpr std::string_view agreement_file = ".agreed";
constexpr FileSignature signature{"RMILLPLG", 1};
constexpr std::chrono::milliseconds look_interval{500};

// Fails unless the node has that version.
struct FindPlugin {
  using Reply = wire::Done;
  std::string name;
  std::string hash;
  ROWMILL_MESSAGE("find_plugin", name, hash)
};

struct PluginsReconciled {
  uint64_t revision = 0;  // has the node's announcements
  std::string problem;    // why it cannot load the file
  ROWMILL_MESSAGE("plugins_reconciled", revision, problem)
};

struct ReconcilePlugins {
  using Reply = PluginsReconciled;
  uint64_t revision = 0;
  std::string name;  // if any, it fails unless that file is then up to date
  ROWMILL_MESSAGE("reconcile_plugins", revision, name)
};

using Replies = std::map<NodeId, std::future<cluster::Outcome<PluginsReconciled>>>;

Replies ask_the_others(cluster::Cluster& cluster, const cluster::View& view, const std::string& name) {
  Replies replies;
  for (const auto& [node, presence] : view.up) {
    if (node != cluster.self() && !(name.empty() && cluster.peers().is_silent(node)))
      replies[node] = cluster.peers().send(node, ReconcilePlugins{view.revision, name});
  }
  return replies;
}

// Empty if each of its plugins loads.
std::string why_unloadable(loader::PluginIndex& index, const fs::path& file) {
  std::vector<loader::PluginIndex::Entry> entries = index.list();
  std::erase_if(entries, [&](const auto& entry) { return entry.path != file || !entry.label; });
  for (const Inspection& inspection : inspect(index, entries)) {
    if (!inspection.report.loads) return inspection.report.problem;
  }
  return {};
}

void require_second_node(const cluster::ViewPtr& view) {
  if (view->up.size() < 2)
    throw Error(ErrorCode::unavailable, "a plugin is kept on two nodes, so this one is waiting for a second");
}

}  // namespace

PluginSpreader::PluginSpreader(cluster::Cluster& cluster, loader::PluginIndex& index)
    : cluster_(cluster),
      index_(index),
      folder_(index.own_folder()),
      watcher_(look_interval, [this] { reconcile(); }) {
  storage::attempt([&] {
    const SharedBytes saved =
        read_sealed_file(Environment::system(), index_.own_folder() / agreement_file, signature);
    agreed_ = from_packed<decltype(agreed_)>(saved.bytes);
  });
  cluster_.peers().serve<FindPlugin>([this](const FindPlugin& request, const cluster::Answer& answer) {
    const std::lock_guard lock(offering_);
    const auto offer = offered_.find(request.name);
    if (offer == offered_.end() || offer->second != request.hash)
      throw Error(ErrorCode::unavailable, "no node that is up has its latest version");
    answer.send(wire::Done{});
  });
  cluster_.peers().serve_blocking<ReconcilePlugins>(
      [this](const ReconcilePlugins& request, NodeId /*asker*/) {
        cluster_.mirror().await(request.revision);
        reconcile_or_throw(request.name);
        PluginsReconciled reply{cluster_.mirror().view()->revision};
        if (!request.name.empty()) reply.problem = why_unloadable(index_, index_.own_folder() / request.name);
        return reply;
      });
}

void PluginSpreader::prepare(loader::PluginKind kind, std::string_view name) {
  reconcile();
  const auto offers = [&](const loader::PluginIndex::Entry& entry) {
    return entry.label && entry.label->names(kind, name);
  };
  const std::vector<loader::PluginIndex::Entry> entries = index_.list();
  const auto entry = std::ranges::find_if(entries, offers);
  if (entry == entries.end() || entry->path.parent_path() == index_.own_folder()) gather();
}

wire::PluginList PluginSpreader::list(const fs::path& cache) {
  gather();
  return {named_alike(list_plugins(index_, cache).plugins)};
}

wire::Deployed PluginSpreader::deploy(const wire::DeployPlugin& piece) {
  if (piece.offset == 0) {
    cluster_.persist(
        [this](const cluster::ViewPtr& /*view*/) { require_second_node(cluster_.mirror().refresh()); });
    reconcile();
  }
  wire::Deployed deployed = actors::deploy(index_, piece);
  if (deployed.plugins.empty()) return deployed;
  spread(piece.files.front().name);
  deployed.plugins = named_alike(std::move(deployed.plugins));
  return deployed;
}

void PluginSpreader::spread(const std::string& name) {
  std::string problem;
  const std::optional<Error> failure = storage::attempt([&] {
    cluster_.persist([&](const cluster::ViewPtr& /*view*/) {
      reconcile_or_throw(name);
      const cluster::ViewPtr view = cluster_.mirror().view();
      require_second_node(view);
      for (auto& [node, coming] : ask_the_others(cluster_, *view, name)) {
        const auto outcome = coming.get();
        if (outcome.failure) throw outcome.failure->within(view->name_of(node));
        if (!outcome.reply.problem.empty())
          problem = view->name_of(node) + " cannot load it: " + outcome.reply.problem;
      }
    });
  });
  if (failure) {
    throw Error(ErrorCode::failed, failure->what())
        .within(quote(name) + " is deployed on this node, but has yet to reach the others");
  }
  if (!problem.empty()) throw Error(ErrorCode::failed, quote(name) + " is deployed, but " + problem);
}

// Whatever is out of reach is left out.
void PluginSpreader::gather() {
  uint64_t revision = 0;
  for (auto& [node, coming] : ask_the_others(cluster_, *cluster_.mirror().view(), {}))
    revision = std::max(revision, coming.get().reply.revision);
  storage::attempt([&] { cluster_.mirror().await(revision); });
  reconcile();
}

void PluginSpreader::reconcile_or_throw(const std::string& name) {
  const std::map<std::string, Error> failures = reconcile();
  for (const std::string& concerned : {std::string(), name}) {
    if (failures.contains(concerned)) throw Error(failures.at(concerned));
  }
}

// A failure of the whole is under the empty name.
std::map<std::string, Error> PluginSpreader::reconcile() {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Error> failures;
  const auto attempt = [&](const std::string& name, const std::function<void()>& work) {
    const std::optional<Error> failure = storage::attempt(work);
    const std::string warning =
        failure ? failure->within("cannot spread plugins/" + escape(name)).what() : "";
    if (std::exchange(warnings_[name], warning) != warning && failure) log_warning(warning);
    if (failure) failures.emplace(name, *failure);
  };
  attempt({}, [&] {
    Environment& system = Environment::system();
    system.make_folder(index_.own_folder());
    folder_.look();
    const fs::path saved = index_.own_folder() / agreement_file;
    if (!agreed_.empty() && !system.exists(saved)) agreed_.clear();
    const auto before = agreed_;
    auto files = folder_.files();
    for (const auto& [key, value] : cluster_.mirror().read(key_prefix)) files[key.substr(key_prefix.size())];
    for (const auto& file : files) attempt(file.first, [&] { reconcile(file.first, file.second); });
    if (agreed_ != before) write_sealed_file(system, saved, signature, to_packed(agreed_).view());
  });
  return failures;
}

void PluginSpreader::reconcile(const std::string& name, const PluginFolder::File& file) {
  const auto offer = [&](const std::string& hash) {
    const std::lock_guard lock(offering_);
    offered_[name] = hash;
  };
  offer(file.hash.value_or(""));
  const std::string key = std::string(key_prefix) + name;
  const std::optional<std::string> stored = cluster_.mirror().view()->stored(key);
  Record record = stored ? from_packed<Record>(*stored) : Record{};
  if (!stored && file.hash.value_or("").empty()) return;
  Agreement& agreed = agreed_[name];
  // What is half copied stays until it is whole, or until there is news.
  if (!file.hash && (record.version == agreed.version || agreed.version == 0)) return;

  // Where both have changed, the clocks decide. The time of a removal is not known, so it yields.
  const int64_t changed_at = file.stamp.changed_at / 1'000'000;
  const bool is_ours_newer =
      file.hash && (!stored || (*file.hash != agreed.hash &&
                                (record.version == agreed.version || changed_at > record.changed_at)));
  if (is_ours_newer && *file.hash != record.hash) {
    record = {*file.hash, record.version + 1,
              file.stamp.exists() ? changed_at : Environment::system().now_milliseconds(), cluster_.self()};
    if (!cluster_.mirror().swap({{key, stored}}, {{key, cluster::value_of(record)}}))
      throw Error(ErrorCode::unavailable, "it has just changed on another node too");
    log_info(
        fmt::format("plugins/{} has {}", escape(name), record.hash.empty() ? "been removed" : "changed"));
  } else if (file.hash != record.hash) {
    if (file.hash) agreed = {*file.hash, record.version};
    follow(name, record);
    offer(record.hash);
  }
  agreed = {record.hash, record.version};
}

void PluginSpreader::follow(const std::string& name, const Record& record) {
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos)
    throw Error(ErrorCode::damaged, "that is no name of a file");
  if (record.hash.empty()) return folder_.replace(name, {}, {});
  const cluster::ViewPtr view = cluster_.mirror().view();
  std::vector<NodeId> nodes;
  for (const auto& [node, presence] : view->up) {
    if (node != cluster_.self() && !cluster_.peers().is_silent(node))
      nodes.insert(node == record.node ? nodes.begin() : nodes.end(), node);
  }
  std::optional<Error> failure = Error(ErrorCode::unavailable, "no other node is up");
  const fs::path copy = index_.upload_path(random_id());
  for (auto node = nodes.begin(); failure && node != nodes.end(); ++node) {
    failure = storage::attempt([&] {
      cluster_.peers().ask(*node, FindPlugin{name, record.hash});
      cluster_.files().fetch(*node, cluster_.files().name_of(index_.own_folder() / name), copy, true);
      folder_.replace(name, record.hash, copy);
    });
    Environment::system().remove(copy);
  }
  if (failure) throw Error(*failure);
}

std::vector<wire::PluginInfo> PluginSpreader::named_alike(std::vector<wire::PluginInfo> plugins) const {
  const std::string store = index_.own_folder().string() + '/';
  for (wire::PluginInfo& plugin : plugins) {
    for (std::string* text : {&plugin.path, &plugin.problem})
      absl::StrReplaceAll({{store, "plugins/"}}, text);
  }
  return plugins;
}

}  // namespace rowmill::actors
