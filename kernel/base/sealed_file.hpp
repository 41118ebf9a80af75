// A small file that is replaced whole: an 8-byte magic, a 4-byte format version, the content, and an 8-byte
// checksum of all that goes before it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "kernel/base/environment.hpp"

namespace rowmill {

// How every stored file starts.
struct FileSignature {
  std::string_view magic;  // 8 bytes
  uint32_t version = 0;    // the newest that this release reads, and the one that it writes

  static constexpr size_t size = 12;
  std::string bytes() const;
  // Returns the version that `file` has. Throws if it is of another kind or from a later release.
  uint32_t check(std::string_view file) const;
};

// Durable on return. After a crash the file is whole, either as before or as given.
void write_sealed_file(Environment& environment, const std::filesystem::path& path, FileSignature signature,
                       std::string_view content);

// Returns the content. Throws `damaged`, naming the file, unless it is as it was written.
SharedBytes read_sealed_file(Environment& environment, const std::filesystem::path& path,
                             FileSignature signature);

}  // namespace rowmill
