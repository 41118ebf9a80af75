#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "kernel/base/environment.hpp"

namespace rowmill::storage {

// An immutable, sorted file of rows, read in place. Any thread may call. Whatever finds damage throws
// `damaged`, naming the file.
class Segment {
 public:
  // Maps the file, and checks its signature, footer and index. Blocks are checked when first read.
  static std::shared_ptr<const Segment> open(Environment& environment, const std::filesystem::path& path);
  // `name` stands for the path.
  static std::shared_ptr<const Segment> from_bytes(SharedBytes bytes, std::filesystem::path name);

  const std::filesystem::path& path() const;
  uint64_t file_bytes() const;
  uint64_t rows() const;
  std::string_view first_row() const;
  std::string_view last_row() const;
  // The greatest sequence as stored, without a layer's base.
  uint64_t max_sequence() const;

  // Checks every checksum.
  void verify() const;
};

}  // namespace rowmill::storage
