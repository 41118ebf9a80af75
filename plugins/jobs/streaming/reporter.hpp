#pragma once

#include <rowmill/job.hpp>

#include <deque>
#include <string>
#include <string_view>

#include "lines.hpp"

namespace streaming {

// Takes a child's standard error: `reporter:counter:GROUP,NAME,AMOUNT` counts, and the rest goes to the log.
class Reporter {
 public:
  void add(std::string_view bytes, rowmill::Context& job) {
    lines_.add(bytes, [&](std::string_view line) { report(line, job); });
    if (lines_.unfinished_bytes() > max_line_bytes) flush(job);
  }

  void flush(rowmill::Context& job) {
    lines_.flush([&](std::string_view line) { report(line, job); });
  }

  // For the end of a message.
  std::string last_words() const {
    std::string words = last_lines_.empty() ? "" : "; it last said:";
    for (const std::string& line : last_lines_) words.append("\n  ").append(line);
    return words;
  }

 private:
  static constexpr size_t max_line_bytes = size_t{64} << 10;
  static constexpr size_t kept_lines = 8;
  static constexpr size_t kept_line_bytes = 300;

  void report(std::string_view line, rowmill::Context& job) {
    constexpr std::string_view prefix = "reporter:";
    if (line.starts_with("reporter:status:")) return job.log(line.substr(prefix.size()));
    if (line.starts_with("reporter:counter:") && count(line.substr(line.find(':', prefix.size()) + 1), job))
      return;
    job.log(line);
    if (line.empty()) return;
    if (last_lines_.size() == kept_lines) last_lines_.pop_front();
    last_lines_.push_back(rowmill::escape(line.substr(0, kept_line_bytes)));
  }

  static bool count(std::string_view fields, rowmill::Context& job) {
    if (std::ranges::count(fields, ',') != 2) return false;
    const size_t comma = fields.rfind(',');
    const auto amount =
        rowmill::parse_number<int64_t>(fields.substr(comma + 1, fields.find_last_not_of(" \t") - comma));
    if (!amount) return false;
    std::string name = rowmill::escape(fields.substr(0, comma));
    name[name.find(',')] = '.';
    job.count(name, *amount);
    return true;
  }

  LineCutter lines_;
  std::deque<std::string> last_lines_;
};

}  // namespace streaming
