#pragma once

#include <rowmill/job.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "plugins/formats/lines/skipped_lines.hpp"

namespace rowmill::importing {

// What becomes of a record that cannot be imported.
class BadRecords {
 public:
  explicit BadRecords(Setup& job)
      : are_skipped_(job.file_option("skip-bad-lines").has_value()),
        counter_(job.counter("BAD_LINES")),
        skipped_(job.file_option("encoding").value_or("")) {
    for (const Place& input : job.inputs()) {
      const std::string& format = input.format;
      has_lines_.push_back(format == "csv" || format == "tsv" || format == "text" || format == "jsonl");
    }
  }

  // Throws, unless --skip-bad-lines was given. `record` is a copy, so that map's own can stay in registers.
  [[gnu::noinline]] void add(Row record, std::string_view key, const std::string& fault, Context& out) {
    if (!are_skipped_) throw Error(ErrorCode::invalid, fault);
    out.count(counter_);
    if (!skipped_.is_early(record.file(), record.position())) return;
    const std::string place = has_lines_.at(record.input())
                                  ? skipped_.locate(record.file(), record.position())
                                  : "row " + quote(key);
    out.note(formats::SkippedLines::note(record.file(), place, fault));
  }

 private:
  bool are_skipped_;
  Counter counter_;
  formats::SkippedLines skipped_;
  std::vector<bool> has_lines_;  // by input
};

}  // namespace rowmill::importing
