#pragma once

#include <rowmill/job.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lines.hpp"
#include "repeats.hpp"

namespace streaming {

// Writes the job's last records: as lines of a text folder, or as cells of a table.
class LineOutput {
 public:
  explicit LineOutput(const rowmill::Setup& job);

  bool is_table() const { return !lines_; }
  // Each key that reduce gets, before the records that come of it.
  void expect(std::string_view key) {
    if (is_table()) repeats_.expect(key);
  }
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
  Repeats repeats_;
  rowmill::Buffer scratch_;
};

}  // namespace streaming
