#include "actors/cluster/mirror.hpp"

#include "actors/cluster/identity.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::cluster {

namespace {

constexpr std::chrono::seconds patience{3};

Error estrangement() {
  return {ErrorCode::unavailable, "etcd has lost this cluster's keys, or been set back"};
}

}  // namespace

Mirror::Mirror(Etcd& etcd) : etcd_(etcd), view_(std::make_shared<View>()) { take_in(etcd_.read()); }

void Mirror::start() {
  const ViewPtr first = view();
  std::vector<RegionId> all;
  all.reserve(first->placements.size());
  for (const auto& [region, placement] : first->placements) all.push_back(region);
  for (const Listener& listener : listeners_) listener(first, all);
  follower_ = std::jthread([this](const std::stop_token& stop) {
    etcd_.follow([this](Etcd::Update update) { take_in(std::move(update)); }, stop);
  });
}

void Mirror::stop() { follower_ = {}; }

ViewPtr Mirror::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

ViewPtr Mirror::await(uint64_t revision) const {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return told_revision_ >= revision; }))
    throw Error(ErrorCode::unavailable, "this node has not heard of the latest changes from etcd");
  return view_;
}

ViewPtr Mirror::refresh() const {
  if (const std::lock_guard lock(mutex_); is_estranged_) throw estrangement();
  return await(etcd_.revision());
}

std::map<std::string, std::string> Mirror::read(std::string_view prefix) {
  const ViewPtr latest = view();
  std::map<std::string, std::string> found;
  for (auto entry = latest->entries.lower_bound(prefix);
       entry != latest->entries.end() && entry->first.starts_with(prefix); ++entry) {
    found.emplace(entry->first, *entry->second);
  }
  return found;
}

// NOLINTNEXTLINE(bugprone-exception-escape): a compare-and-swap, not std::swap
bool Mirror::swap(const Entries& expected, const Entries& changes) {
  if (const std::lock_guard lock(mutex_); is_estranged_) throw estrangement();
  const std::optional<Etcd::Revision> revision = etcd_.transact(expected, changes);
  if (!revision) {
    refresh();
    return false;
  }
  // The change is made, whether or not this node hears of it in time.
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return told_revision_ >= *revision; });
  return true;
}

void Mirror::take_in(Etcd::Update update) {
  const ViewPtr before = view();
  if (update.is_whole) {
    for (const auto& [key, value] : before->entries) update.entries.try_emplace(key, std::nullopt);
  }
  // To follow an etcd that was emptied or set back would drop every region.
  const std::optional<std::string> cluster = before->stored(cluster_key);
  const auto named = update.entries.find(std::string(cluster_key));
  std::unique_lock lock(mutex_);
  is_estranged_ |= update.revision < before->revision ||
                   (cluster && named != update.entries.end() && named->second != cluster);
  if (is_estranged_) return actors::log_warning(estrangement().what());
  lock.unlock();

  const auto next = std::make_shared<View>(*before);
  next->revision = update.revision;
  const std::vector<RegionId> changed = next->apply(update.entries);
  lock.lock();
  view_ = next;
  lock.unlock();
  for (const Listener& listener : listeners_) listener(next, changed);
  lock.lock();
  told_revision_ = next->revision;
  changed_.notify_all();
}

}  // namespace rowmill::cluster
