#include "actors/engine/spill_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "kernel/base/random.hpp"

namespace rowmill::engine {
namespace {

constexpr size_t window_bytes = size_t{256} << 20;
// A multiple of any page size.
constexpr size_t window_alignment = size_t{2} << 20;

}  // namespace

void SpillFile::append(std::string_view bytes) {
  with_context("cannot spill to disk", [&] {
    if (!file_) {
      const std::filesystem::path path = folder_ / fmt::format("spill-{:016x}", random_id());
      file_ = Environment::system().create(path);
      readable_ = Descriptor::open(path, O_RDONLY);
      Environment::system().remove(path);
    }
    file_->append(bytes);
  });
  size_ += bytes.size();
  tally_.count("SPILLED_BYTES", std::ssize(bytes));
}

SharedBytes SpillFile::view(uint64_t offset) {
  if (offset < window_offset_ || size_ > window_offset_ + window_.bytes.size()) {
    const uint64_t start = offset / window_alignment * window_alignment;
    const size_t length = std::max<size_t>(window_bytes, size_ - start);
    void* pages = ::mmap(nullptr, length, PROT_READ, MAP_SHARED, readable_.get(), static_cast<off_t>(start));
    if (pages == MAP_FAILED) throw Error::from_errno("cannot read back what was spilled to disk");
    window_ = {{static_cast<const char*>(pages), length},
               std::shared_ptr<void>(pages, [length](void* mapped) { ::munmap(mapped, length); })};
    window_offset_ = start;
  }
  return {window_.bytes.substr(offset - window_offset_, size_ - offset), window_.owner};
}

Batch SpillFile::park(const Batch& batch) {
  const uint64_t offset = size_;
  packed_.clear();
  Packer out(packed_);
  batch.pack(out);
  append(packed_.view());
  SharedBytes stored = view(offset);
  auto parked = from_packed<Batch>(stored.bytes);
  parked.owner = std::move(stored.owner);
  return parked;
}

}  // namespace rowmill::engine
