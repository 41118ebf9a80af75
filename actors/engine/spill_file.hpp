#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "actors/engine/tally.hpp"
#include "kernel/base/batch.hpp"
#include "kernel/base/descriptor.hpp"
#include "kernel/base/environment.hpp"

namespace rowmill::engine {

// A file without a name, for what a job has no memory for. It is made at the first write, and is gone with
// its last view, or its process. Views are mappings, so they read like memory and the kernel can take their
// pages back. For one thread at a time.
class SpillFile {
 public:
  SpillFile(std::filesystem::path folder, Tally& tally) : folder_(std::move(folder)), tally_(tally) {}

  void append(std::string_view bytes);
  // From `offset` to the present end.
  SharedBytes view(uint64_t offset);
  // A copy of a plain batch that lies in the file.
  Batch park(const Batch& batch);

 private:
  std::filesystem::path folder_;
  Tally& tally_;
  std::unique_ptr<WritableFile> file_;
  Descriptor readable_;
  uint64_t size_ = 0;
  SharedBytes window_;  // the last mapping, which reaches past the end so that it serves many views
  uint64_t window_offset_ = 0;
  Buffer packed_;
};

}  // namespace rowmill::engine
