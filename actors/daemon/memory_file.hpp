#pragma once

#include <sys/mman.h>

#include <rowmill/error.hpp>

#include <string>

#include "kernel/base/descriptor.hpp"

namespace rowmill::actors {

// A file with no name, to share with a child process.
class MemoryFile {
 public:
  MemoryFile() : file_(::memfd_create("rowmill", MFD_CLOEXEC)) {
    if (!file_) throw Error::from_errno("cannot make a file in memory");
  }
  int descriptor() const { return file_.get(); }
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_;
};

}  // namespace rowmill::actors
