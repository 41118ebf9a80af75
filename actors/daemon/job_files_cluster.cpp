// The members of JobFiles that only a cluster needs.
#include "actors/cluster/cluster.hpp"
#include "actors/daemon/courier.hpp"
#include "actors/daemon/job_files.hpp"
#include "actors/daemon/plugin_spreader.hpp"
#include "kernel/base/random.hpp"
#include "kernel/loader/content_hash.hpp"

namespace rowmill::actors {
namespace {

// In the order of a ticket's hashes.
template <class Plan, class Visit>
void for_each_plugin(Plan& plan, const Visit& visit) {
  visit(plan.setup.plugin);
  for (auto& input : plan.inputs) {
    if (input.format) visit(*input.format);
  }
}

}  // namespace

FileTicket JobFiles::share(const engine::JobPlan& plan) {
  ticket_.plugins.clear();
  for_each_plugin(plan,
                  [&](const loader::PluginFile& file) { ticket_.plugins.push_back(loader::hash_of(file)); });
  const std::vector<uint64_t> earlier = std::exchange(ticket_.holders, {node_.cluster->self()});
  if (files_->list().files.empty()) return ticket_;
  if (ticket_.id == 0) ticket_.id = random_id();
  const Courier::Copy copy = node_.courier->copy_elsewhere(ticket_.id, files_, earlier);
  if (copy.node != 0) ticket_.holders.push_back(copy.node);
  renewal_ = copy.renewal;
  drop_copies_ = [this] { node_.courier->drop(ticket_.id, ticket_.holders); };
  return ticket_;
}

void JobFiles::adopt(const wire::RunJob& request, const FileTicket& ticket) {
  open(ticket);
  request_ = request;
  node_.spreader->prepare(loader::PluginKind::job, request.job);
  drop_copies_ = [this] { node_.courier->drop(ticket_.id, ticket_.holders); };
  node_.courier->fill(ticket.id, *files_, ticket.holders, [](uint32_t /*file*/) { return true; });
  place_output();
}

void JobFiles::open(const FileTicket& ticket) {
  if (!files_ || ticket.id != ticket_.id) files_ = node_.courier->open(ticket.id, ticket.holders);
  ticket_ = ticket;
}

void JobFiles::localize(const FileTicket& ticket, engine::JobPlan& plan,
                        const std::function<bool(const engine::Split&)>& is_mine) {
  open(ticket);
  const wire::FileList& list = files_->list();
  // What is no input is a side file or a program.
  std::vector<bool> is_wanted(list.files.size(), true);
  for (const engine::JobInput& input : plan.inputs) {
    for (const FoundFile& file : input.files) is_wanted[files_->index_of(file.path)] = false;
  }
  for (const engine::Split& split : plan.splits) {
    if (!split.path.empty() && is_mine(split)) is_wanted[files_->index_of(split.path)] = true;
  }
  for (auto& [name, path] : plan.setup.side_files) {
    const std::string original = wire::listed_path(list.directory, path.substr(plan.setup.root.size()));
    for (size_t file = 0; file < list.files.size(); ++file)
      is_wanted[file] = is_wanted[file] || wire::lies_under(list.files[file].path, original);
    path = files_->root() + original;
  }
  node_.courier->fill(ticket.id, *files_, ticket.holders, [&](uint32_t file) { return is_wanted[file]; });
  enter_tree(plan);

  size_t next = 0;
  for_each_plugin(plan, [&](loader::PluginFile& file) {
    const std::string& hash = ticket.plugins.at(next++);
    if (!plugins_.contains(hash))
      plugins_[hash] = node_.courier->fetch_plugin(ticket.holders.at(0), file, hash);
    const std::string symbol = file.symbol;
    file = plugins_[hash];
    file.symbol = symbol;
  });
}

}  // namespace rowmill::actors
