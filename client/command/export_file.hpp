// Where an export goes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "kernel/base/descriptor.hpp"

namespace rowmill::command {

// Standard output, a pipe or a device; or else a regular file, which is written as a draft and appears whole.
class ExportFile {
 public:
  // An empty path, or -, is standard output.
  explicit ExportFile(const std::string& path);
  ExportFile(const ExportFile&) = delete;
  // Without publish, a regular file is as it was.
  ~ExportFile();

  const std::string& name() const { return name_; }
  bool is_stream() const { return target_.empty(); }

  void write(std::string_view bytes);
  // Until `publish`, a stream's bytes are held in a temporary file too. Call it before the first write.
  void hold_back();
  // Takes back all that was written, which must be in a draft or held back, as a file at its start.
  Descriptor take_back();
  // On return a regular file is durable, and has replaced any of its name.
  void publish();

 private:
  void open_draft();
  void remove_draft_name();

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_name_;  // most drafts have none, so that no kill leaves one behind
  Descriptor draft_;
  Descriptor stream_;
  uint64_t unsynced_bytes_ = 0;
};

// Shows `take` the rest of a file, piece by piece. Throws at Ctrl-C.
void read_pieces(const Descriptor& file, const std::function<void(std::string_view)>& take);

// Throws after Ctrl-C.
void stop_if_interrupted();

}  // namespace rowmill::command
