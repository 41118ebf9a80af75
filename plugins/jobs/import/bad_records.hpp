#pragma once

#include <rowmill/job.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace rowmill::importing {

// What becomes of a record that cannot be imported.
class BadRecords {
 public:
  explicit BadRecords(Setup& job);

  // Throws, unless --skip-bad-lines was given. `record` is a copy, so that map's own can stay in registers.
  void add(Row record, std::string_view key, const std::string& fault, Context& out);

 private:
  bool are_skipped_;
  std::string root_;  // what comes before a file's absolute name
  Counter counter_;
  int skipped_ = 0;  // counted only as far as they get notes
  std::vector<bool>
      has_lines_;  // by input: whether positions are offsets in lines, unless a file is compressed
};

}  // namespace rowmill::importing
