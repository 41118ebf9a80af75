#pragma once

#include <rowmill/buffer.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "actors/engine/sink.hpp"
#include "kernel/base/environment.hpp"

namespace rowmill::engine {

// Writes reduce output to one file, a line for each cell in the order of the puts: ROW, F:Q and VALUE between
// tabs, without F:Q if the job writes only one column. Lines that the job makes itself go as they are.
class TextSink final : public Sink {
 public:
  // `targets` must outlive it, and may grow.
  TextSink(Environment& environment, const std::filesystem::path& file, const std::vector<Target>& targets);

  void add(OutputCells cells) override;
  Written finish() override;

 private:
  std::unique_ptr<WritableFile> file_;
  const std::vector<Target>& targets_;
  bool names_columns_;
  Buffer lines_;
  std::string last_row_;
  Written written_;
};

}  // namespace rowmill::engine
