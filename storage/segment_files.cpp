#include "storage/segment_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "storage/attempt.hpp"
#include "storage/segment/segment.hpp"

namespace rowmill::storage {
namespace {

// 0 for the file of a commit.
uint64_t number_in(std::string_view name) {
  uint64_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

}  // namespace

SegmentFiles::SegmentFiles(Environment& environment, std::filesystem::path folder)
    : environment_(environment), folder_(std::move(folder)) {}

std::string SegmentFiles::commit_prefix(uint64_t commit) { return fmt::format("commit-{}-", commit); }

std::shared_ptr<const SegmentFile> SegmentFiles::open(const std::string& name) {
  std::shared_ptr<const Segment> segment = Segment::open(environment_, folder_ / name);
  const std::lock_guard lock(mutex_);
  const Entry& entry = entries_[name];
  if (!entry.file->segment && !entry.file->damage) entry.file->segment = std::move(segment);
  return entry.file;
}

std::shared_ptr<const SegmentFile> SegmentFiles::hold(const std::string& name) {
  const std::lock_guard removing(removing_);
  const std::lock_guard lock(mutex_);
  return entries_[name].file;
}

std::shared_ptr<const SegmentFile> SegmentFiles::adopt(const std::string& name) {
  const std::lock_guard lock(mutex_);
  next_number_ = std::max(next_number_, number_in(name) + 1);
  Entry& entry = entries_[name];
  entry.owned = true;
  return entry.file;
}

std::string SegmentFiles::new_name() {
  const std::lock_guard lock(mutex_);
  return fmt::format("{:08}.seg", next_number_++);
}

void SegmentFiles::open_held() {
  const std::vector<std::string> present = environment_.list(folder_);
  for (const std::string& name : present) adopt(name);
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& named) {
    return !named.second.held() && !std::ranges::binary_search(present, named.first);
  });
  for (const auto& named : entries_) {
    if (!named.second.held()) continue;
    SegmentFile& file = *named.second.file;
    if (const auto failure =
            attempt([&] { file.segment = Segment::open(environment_, folder_ / named.first); })) {
      file.damage = Error(ErrorCode::damaged, failure->what());
    }
  }
}

void SegmentFiles::discard_strays(std::string prefix) {
  const std::lock_guard lock(mutex_);
  stray_prefixes_.push_back(std::move(prefix));
}

bool SegmentFiles::has_garbage() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_, [](const auto& named) { return !named.second.held(); });
}

void SegmentFiles::adopt_strays() {
  std::vector<std::string> prefixes;
  {
    const std::lock_guard lock(mutex_);
    prefixes.swap(stray_prefixes_);
  }
  if (prefixes.empty()) return;
  for (const std::string& name : environment_.list(folder_)) {
    if (std::ranges::any_of(prefixes, [&](const std::string& prefix) { return name.starts_with(prefix); })) {
      adopt(name);
    }
  }
}

void SegmentFiles::remove_garbage() {
  const std::lock_guard removing(removing_);
  adopt_strays();
  // Unmapping and unlinking are slow, so they happen outside the lock.
  std::map<std::string, Entry> garbage;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      const auto named = next++;
      if (!named->second.held()) garbage.insert(entries_.extract(named));
    }
  }
  // What a failure leaves behind is found at the next start.
  for (const auto& [name, entry] : garbage) {
    if (entry.owned) environment_.remove(folder_ / name);
  }
}

std::vector<std::string> SegmentFiles::verify() const {
  std::map<std::string, Entry> held;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::copy_if(entries_, std::inserter(held, held.end()), [](const auto& named) {
      return named.second.held() && (named.second.file->segment || named.second.file->damage);
    });
  }
  std::vector<std::string> problems;
  for (const auto& named : held) {
    // Opened afresh, because an open segment trusts what it has checked once.
    if (const auto failure = attempt([&] { Segment::open(environment_, folder_ / named.first)->verify(); })) {
      problems.emplace_back(failure->what());
    }
  }
  return problems;
}

}  // namespace rowmill::storage
