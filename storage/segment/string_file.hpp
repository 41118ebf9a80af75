#pragma once

#include <string>
#include <string_view>

#include "kernel/base/environment.hpp"

namespace rowmill::storage {

// A file whose content goes to a string, which must outlive it.
class StringFile final : public WritableFile {
 public:
  explicit StringFile(std::string& content) : content_(content) {}
  void append(std::string_view bytes) override { content_.append(bytes); }
  void start_writeback() override {}
  void sync() override {}

 private:
  std::string& content_;
};

}  // namespace rowmill::storage
