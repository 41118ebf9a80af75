#pragma once

#include <rowmill/job.hpp>

#include <set>
#include <string>
#include <string_view>

namespace streaming {

// Counts the lines that overwrite an earlier line's cell. It remembers one key, which finds every repeat as
// long as a task's keys rise and lie among those that it was given; otherwise it says that it may miss some.
class Repeats {
 public:
  // Each key of the task, before the lines that come of it.
  void expect(std::string_view key) {
    if (!std::exchange(has_given_, true)) first_given_ = key;
    last_given_ = key;
  }

  // `column` is empty if all lines go to one.
  void add(std::string_view key, std::string_view column, rowmill::Context& job) {
    const int order = key.compare(key_);
    if (order == 0) {
      if (column == first_column_ || !other_columns_.emplace(column).second) count(job);
      return;
    }
    if ((order < 0 || key < first_given_ || key > last_given_) && !std::exchange(may_miss_, true)) {
      job.note(
          "the reducer changes the keys or their order, so REPEATED_KEYS may miss some lines that "
          "overwrote an earlier one's cell");
    }
    key_ = key;
    first_column_ = column;
    other_columns_.clear();
  }

 private:
  void count(rowmill::Context& job) {
    job.count("REPEATED_KEYS");
    if (!std::exchange(has_repeats_, true))
      job.note("a key was repeated, and the later line won; REPEATED_KEYS says how often");
  }

  bool has_given_ = false;
  std::string first_given_;
  std::string last_given_;
  std::string key_;  // no row's is empty
  std::string first_column_;
  std::set<std::string> other_columns_;
  bool may_miss_ = false;
  bool has_repeats_ = false;
};

}  // namespace streaming
