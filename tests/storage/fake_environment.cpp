#include "tests/storage/fake_environment.hpp"

#include <rowmill/error.hpp>

namespace rowmill::test {

namespace fs = std::filesystem;

class FakeEnvironment::File final : public WritableFile {
 public:
  File(FakeEnvironment& disk, fs::path path, std::shared_ptr<Node> node)
      : disk_(disk), path_(std::move(path)), node_(std::move(node)) {}

  void append(std::string_view bytes) override {
    disk_.announce(Call::append, path_);
    const std::lock_guard lock(disk_.mutex_);
    const bool fails = disk_.full;
    node_->content += fails ? bytes.substr(0, bytes.size() / 2) : bytes;
    if (fails) throw Error::from_errno("cannot write " + path_.string(), ENOSPC);
    if (path_.extension() == ".seg") disk_.segment_bytes_written += bytes.size();
  }

  void start_writeback() override {}

  void sync() override {
    disk_.announce(Call::sync, path_);
    const std::lock_guard lock(disk_.mutex_);
    node_->synced.replace(node_->unchanged, std::string::npos, node_->content, node_->unchanged);
    node_->unchanged = node_->content.size();
    ++disk_.syncs;
  }

 private:
  FakeEnvironment& disk_;
  fs::path path_;
  std::shared_ptr<Node> node_;
};

std::unique_ptr<WritableFile> FakeEnvironment::create(const fs::path& path) {
  if (exists(path)) return reopen(path, 0);
  announce(Call::create, path);
  const std::lock_guard lock(mutex_);
  link(path, std::make_shared<Node>());
  return std::make_unique<File>(*this, path, at(path));
}

std::unique_ptr<WritableFile> FakeEnvironment::reopen(const fs::path& path, uint64_t size) {
  announce(Call::reopen, path);
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Node> node = at(path);
  node->content.resize(size);
  node->unchanged = std::min(node->unchanged, size);
  return std::make_unique<File>(*this, path, node);
}

SharedBytes FakeEnvironment::map(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  const auto copy = std::make_shared<const std::string>(at(path)->content);
  return {*copy, copy};
}

bool FakeEnvironment::exists(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  return find(path) != nullptr;
}

std::vector<std::string> FakeEnvironment::list(const fs::path& folder) {
  const std::lock_guard lock(mutex_);
  at(folder);
  std::vector<std::string> found;
  for (const auto& [name, history] : names_) {
    if (history.back() && fs::path(name).parent_path() == folder) found.push_back(fs::path(name).filename());
  }
  return found;
}

void FakeEnvironment::make_folder(const fs::path& folder) {
  const std::lock_guard lock(mutex_);
  if (!find(folder)) link(folder, std::make_shared<Node>(Node{.is_folder = true}));
}

void FakeEnvironment::sync_folder(const fs::path& folder) {
  announce(Call::sync_folder, folder);
  const fs::path normal = folder.lexically_normal();
  const std::lock_guard lock(mutex_);
  for (auto& [name, history] : names_) {
    if (fs::path(name).parent_path() == normal) history.erase(history.begin(), history.end() - 1);
  }
  std::erase_if(names_, [](const auto& named) { return named.second == History{nullptr}; });
  ++syncs;
}

void FakeEnvironment::rename(const fs::path& from, const fs::path& to) {
  announce(Call::rename, from);
  const std::lock_guard lock(mutex_);
  link(to, at(from));
  link(from, nullptr);
}

void FakeEnvironment::remove(const fs::path& path) {
  announce(Call::remove, path);
  const std::lock_guard lock(mutex_);
  if (find(path)) link(path, nullptr);
}

void FakeEnvironment::set_hook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

void FakeEnvironment::overwrite(const fs::path& path, const std::string& content) {
  const std::lock_guard lock(mutex_);
  names_[path] = {std::make_shared<Node>(Node{false, content, content, content.size()})};
}

std::unique_ptr<FakeEnvironment> FakeEnvironment::after_kill() {
  auto copy = std::make_unique<FakeEnvironment>();
  const std::lock_guard lock(mutex_);
  copy->now = now.load();
  copy->names_ = names_;
  std::map<const Node*, std::shared_ptr<Node>> copies;
  for (auto& [name, history] : copy->names_) {
    for (std::shared_ptr<Node>& node : history) {
      if (node) node = copies.try_emplace(node.get(), std::make_shared<Node>(*node)).first->second;
    }
  }
  return copy;
}

std::unique_ptr<FakeEnvironment> FakeEnvironment::after_power_cut(uint64_t seed) {
  auto left = std::make_unique<FakeEnvironment>();
  std::mt19937_64 random(seed);
  const std::lock_guard lock(mutex_);
  left->now = now.load();
  for (const auto& [name, history] : names_) {
    const std::shared_ptr<Node>& node = history[random() % history.size()];
    if (!node || !left->find(fs::path(name).parent_path())) continue;
    const std::string content = node->torn(random);
    left->names_[name] = {std::make_shared<Node>(Node{node->is_folder, content, content, content.size()})};
  }
  return left;
}

std::string FakeEnvironment::Node::torn(std::mt19937_64& random) const {
  // Far smaller than a disk's, so that small writes tear too.
  constexpr size_t sector_bytes = 20;
  const uint64_t luck = random() % 4;
  if (luck == 0) return synced;
  if (luck == 1) return content;
  const size_t longest = std::max(content.size(), synced.size());
  std::string result = synced;
  result.resize(random() % 2 == 0 ? content.size() : unchanged + random() % (longest - unchanged + 1));
  for (size_t at = unchanged; at < std::min(result.size(), content.size()); at += sector_bytes) {
    if (luck == 2 || random() % 4 != 0)
      content.copy(&result[at], std::min(sector_bytes, result.size() - at), at);
  }
  return result;
}

void FakeEnvironment::announce(Call call, const fs::path& path) {
  std::unique_lock lock(mutex_);
  const Hook hook = hook_;
  lock.unlock();
  if (hook) hook(call, path);
}

std::shared_ptr<FakeEnvironment::Node> FakeEnvironment::find(const fs::path& path) const {
  const auto found = names_.find(path);
  return found == names_.end() ? nullptr : found->second.back();
}

std::shared_ptr<FakeEnvironment::Node> FakeEnvironment::at(const fs::path& path) const {
  if (std::shared_ptr<Node> node = find(path)) return node;
  throw Error::from_errno("cannot open " + path.string(), ENOENT);
}

void FakeEnvironment::link(const fs::path& path, std::shared_ptr<Node> node) {
  at(path.parent_path());
  names_.try_emplace(path, History{nullptr}).first->second.push_back(std::move(node));
}

}  // namespace rowmill::test
