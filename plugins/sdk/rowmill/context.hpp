// What both map and reduce can do besides giving output: count, log, and look rows up.
#pragma once

#include <rowmill/cells.hpp>
#include <rowmill/declared.hpp>
#include <rowmill/plugin.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill {

// A row of a Lookup, which owns its bytes.
class FoundRow {
 public:
  FoundRow(std::string_view key, std::string_view cells) : key_(key), cells_(cells) {}

  const std::string& key() const { return key_; }
  // Valid while this is.
  Cells cells() const { return Cells(cells_); }

 private:
  std::string key_;
  std::string cells_;
};

class Context {
 public:
  void count(Counter counter, int64_t amount = 1) { counts_[counter.index] += amount * weight_; }
  // Slower, for a name that is known only now.
  void count(std::string_view name, int64_t amount = 1) {
    auto counter = named_counts_.find(name);
    if (counter == named_counts_.end()) counter = named_counts_.emplace(name, 0).first;
    counter->second += amount * weight_;
  }
  void skip() { count(skipped_records); }

  // The number of this map task or reducer, from 0.
  uint32_t task() const { return declared_.task; }
  uint32_t reducers() const { return declared_.reducers; }

  // A line in the job's summary.
  void note(std::string_view text) const { host()->note(host()->self, to_abi(text)); }
  // A line in the job's log.
  void log(std::string_view text) const { host()->log(host()->self, to_abi(text)); }
  // Says that a long call has not hung.
  void progress() const { host()->pulse->beat = host()->pulse->beat + 1; }

  // `column` is F, F:Q, or empty for all.
  std::optional<FoundRow> get(Lookup table, std::string_view row, std::string_view column = "") const {
    return first_row(table, row, std::string(row) + '\0', column);
  }

  // The first row from `start` up to, but not including, `stop`. An empty bound is no bound.
  std::optional<FoundRow> first_row(Lookup table, std::string_view start, std::string_view stop,
                                    std::string_view column = "") const {
    rowmill_lookup lookup{table.index, to_abi(start), to_abi(stop), to_abi(column)};
    detail::heed(host()->look_up(host()->self, &lookup));
    if (lookup.row.size == 0) return std::nullopt;
    return FoundRow(view(lookup.row), view(lookup.cells));
  }

 protected:
  explicit Context(detail::Declared& declared) : declared_(declared), counts_(declared.counters.size()) {}

  const rowmill_host* host() const { return declared_.host; }
  detail::Declared& declared() const { return declared_; }

  // How many equal rows the call in progress stands for.
  uint32_t weight() const { return weight_; }
  void set_weight(uint32_t rows) { weight_ = rows; }

  void report_count(std::string_view name, int64_t amount) const {
    host()->count(host()->self, to_abi(name), amount);
  }

  void report_counts() {
    for (size_t index = 0; index < counts_.size(); ++index)
      report_count(declared_.counters[index], std::exchange(counts_[index], 0));
    for (const auto& [name, amount] : std::exchange(named_counts_, {})) report_count(name, amount);
  }

 private:
  detail::Declared& declared_;
  std::vector<int64_t> counts_;
  std::map<std::string, int64_t, std::less<>> named_counts_;
  uint32_t weight_ = 1;
};

}  // namespace rowmill
