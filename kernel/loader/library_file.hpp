#pragma once

#include <elf.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/base/descriptor.hpp"

namespace rowmill::loader {

// A shared library, read a piece at a time and never run. It is not mapped, since somebody may overwrite it
// meanwhile. Throws `invalid`, without the path, where it is not a whole library for this processor.
class LibraryFile {
 public:
  struct Need {
    std::string name;     // as it was linked: a soname, a file's name or a path
    uint64_t offset = 0;  // of its entry in the file
  };
  struct Links {
    std::string soname;  // may be empty
    std::vector<Need> needs;
  };

  explicit LibraryFile(const std::filesystem::path& path);

  uint64_t size() const { return size_; }
  std::string read(uint64_t offset, uint64_t size) const;
  // Empty if there is none.
  std::string section(std::string_view name) const;
  Links links() const;
  // Whether it asks that library for symbols of certain versions.
  bool needs_versions_of(const Need& need) const;

 private:
  std::string content(size_t section) const;

  Descriptor file_;
  uint64_t size_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
};

// The text that starts at `offset` and ends before a zero byte, or with `bytes`.
std::string text_at(std::string_view bytes, uint64_t offset = 0);

}  // namespace rowmill::loader
