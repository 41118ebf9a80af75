#include "actors/cluster/segment_supply.hpp"

#include <fmt/format.h>

#include "kernel/base/random.hpp"

namespace rowmill::cluster {

namespace fs = std::filesystem;

storage::ReplicaStore::Files SegmentSupply::open(const CommitFiles& files) {
  const auto from_holder = [&](const std::string& name, const fs::path& target) {
    fetch(files.holders.at(static_cast<size_t>(&name - files.names.data())), name, target);
  };
  return store_.replicas().open(files.names, from_holder, false);
}

// A commit's files have the same names everywhere. A node numbers its own, so their copies get its mark.
storage::ReplicaStore::Files SegmentSupply::open(storage::RegionImage& image, NodeId source,
                                                 uint64_t incarnation, bool anew) {
  std::vector<std::string> names;
  std::map<std::string, std::string> originals;
  for (storage::SegmentEntry& segment : image.region.segments) {
    const std::string original = segment.name;
    if (anew) {
      segment.name = fmt::format("copy{:016x}.seg", random_id());
    } else if (original.find_first_of("0123456789") == 0) {
      segment.name = fmt::format("copy{:016x}.{}", incarnation, original);
    }
    originals[names.emplace_back(segment.name)] = original;
  }
  for (const storage::CommitPart& part : image.prepared) {
    for (const storage::SegmentEntry& segment : part.segments)
      originals[names.emplace_back(segment.name)] = segment.name;
  }
  const auto from_source = [&](const std::string& name, const fs::path& target) {
    fetch(source, originals.at(name), target);
  };
  return store_.replicas().open(names, from_source, true);
}

void SegmentSupply::fetch(NodeId source, const std::string& name, const fs::path& target) {
  std::unique_lock lock(mutex_);
  fetched_.wait(lock, [&] { return fetching_.insert(target).second; });
  lock.unlock();
  const std::optional<Error> failure = storage::attempt([&] {
    if (!fs::exists(target))
      files_.fetch(source, files_.name_of(store_.segment_folder() / name), target, true);
  });
  lock.lock();
  fetching_.erase(target);
  fetched_.notify_all();
  if (failure) throw Error(*failure);
}

}  // namespace rowmill::cluster
