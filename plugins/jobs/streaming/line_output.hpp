#pragma once

#include <rowmill/job.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lines.hpp"

namespace streaming {

// Writes the job's last records: as lines of a text folder, or as cells of a table.
class LineOutput {
 public:
  explicit LineOutput(const rowmill::Setup& job);

  void write(const Record& record, rowmill::Output& out);

 private:
  void put(const Record& record, rowmill::Output& out);
  void put(std::string_view row, std::string_view column, std::string_view text, rowmill::Output& out);

  std::optional<rowmill::TargetLines> lines_;
  // If neither this nor the above, each record names its column.
  std::optional<rowmill::Target<std::string_view>> column_;
  rowmill::TargetTable table_;
  std::string column_name_;
  std::map<std::string, rowmill::Type, std::less<>> types_;  // by F:Q
  bool reads_escapes_ = false;
  rowmill::Buffer scratch_;
};

}  // namespace streaming
