#pragma once

#include <rowmill/fields.hpp>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::engine {

// A job's counters and notes in one process. Any thread may call.
class Tally {
 public:
  struct Totals {
    std::map<std::string, int64_t> counters;
    std::vector<std::string> notes;
    ROWMILL_FIELDS(counters, notes)

    void add(const Totals& other);
    // Keeps each note once, and no more than a screenful.
    void note(std::string_view text);
  };

  // Throws if that makes too many counters.
  void count(std::string_view counter, int64_t amount);
  void note(std::string_view text);
  Totals totals() const;

 private:
  mutable std::mutex mutex_;
  Totals totals_;
};

}  // namespace rowmill::engine
