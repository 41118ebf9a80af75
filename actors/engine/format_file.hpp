#pragma once

#include <rowmill/abi.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/declarations.hpp"
#include "actors/engine/plugin_host.hpp"

namespace rowmill::engine {

// One file, as a format plugin reads it for a job. Every error names the file.
class FormatFile {
 public:
  // The references must outlive it.
  FormatFile(const rowmill_format& format, std::string path,
             const std::map<std::string, std::string>& options, const Reading& job, Tally& tally);

  std::vector<std::string> header();
  // Calls `add` with each split and its size, in order.
  void plan(uint64_t split_bytes, std::function<void(std::string_view, uint64_t)> add);

  void open(std::string_view split);
  // Nothing at the end of the split.
  std::optional<Batch> next();

  // The file and the place in it of a record whose key is `position`.
  std::string locate(std::string_view position);

 private:
  const rowmill_format& format_;
  std::string path_;
  std::vector<rowmill_pair> options_;
  std::vector<rowmill_field> fields_;
  rowmill_file file_;
  PluginHost host_;
  std::unique_ptr<void, void (*)(void*)> reader_;
};

}  // namespace rowmill::engine
