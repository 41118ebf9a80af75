#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernel/base/environment.hpp"
#include "kernel/base/model.hpp"
#include "storage/segment/format.hpp"

namespace rowmill::storage {

class Block;

// What the index says of a block.
struct BlockInfo : IndexEntry {
  std::string_view first_row;
  std::string_view last_row;
};

// An immutable, sorted file of rows, read in place. Any thread may call. Whatever finds damage throws
// `damaged`, naming the file.
class Segment {
 public:
  // Maps the file, and checks its signature, footer and index. Blocks are checked when first read.
  static std::shared_ptr<const Segment> open(Environment& environment, const std::filesystem::path& path);
  // `name` stands for the path.
  static std::shared_ptr<const Segment> from_bytes(SharedBytes bytes, std::filesystem::path name);

  Segment(SharedBytes bytes, std::filesystem::path name);
  Segment(const Segment&) = delete;
  ~Segment();

  const std::filesystem::path& path() const { return path_; }
  uint64_t file_bytes() const { return file_.bytes.size(); }
  uint64_t rows() const { return rows_; }
  std::string_view first_row() const { return index_.front().first_row; }
  std::string_view last_row() const { return index_.back().last_row; }
  // The greatest sequence as stored, without a layer's base.
  uint64_t max_sequence() const { return max_sequence_; }

  // Checks every checksum, also those that were found right before.
  void verify() const;

  // The blocks that may have rows in `range`, in order.
  std::span<const BlockInfo> blocks_in(const KeyRange& range) const;
  // `info` is one of this segment's. The block is valid while the segment is.
  const Block& block(const BlockInfo& info) const;
  // Where `range` begins and ends among a block's rows. A block that lies within it is not touched.
  std::pair<uint32_t, uint32_t> rows_in(const BlockInfo& info, const KeyRange& range) const;

 private:
  void read_index();

  SharedBytes file_;
  std::filesystem::path path_;
  uint64_t rows_ = 0;
  uint64_t max_sequence_ = 0;
  std::vector<BlockInfo> index_;
  mutable std::vector<std::atomic<const Block*>> blocks_;  // owned; null until first read
};

}  // namespace rowmill::storage
