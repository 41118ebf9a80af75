// Where map puts its keys and values.
#pragma once

#include <rowmill/column.hpp>
#include <rowmill/plugin.hpp>
#include <rowmill/setup.hpp>
#include <rowmill/values.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

// The counters and notes of one call from the host.
class Reporter {
 public:
  Reporter(const rowmill_host* host, const detail::Declared& declared)
      : host_(host), declared_(declared), counts_(declared.counters.size()) {}

  void count(Counter counter, int64_t amount = 1) { counts_[counter.index] += amount; }
  void skip() { count(skipped_records); }
  // A line in the job's summary.
  void note(std::string_view text) const { host_->note(host_->self, to_abi(text)); }

 protected:
  const rowmill_host* host() const { return host_; }
  const detail::Declared& declared() const { return declared_; }

  void report_counts() const {
    for (size_t index = 0; index < counts_.size(); ++index) {
      host_->count(host_->self, to_abi(declared_.counters[index]), counts_[index]);
    }
  }

 private:
  const rowmill_host* host_;
  const detail::Declared& declared_;
  std::vector<int64_t> counts_;
};

template <JobValue Value>
class Emitter : public Reporter {
 public:
  using Reporter::Reporter;

  // Copies both.
  [[gnu::always_inline]] void emit(std::string_view key, const Value& value) {
    keys_.add(key);
    if constexpr (value_width<Value> == 0) {
      values_.add(value);
    } else {
      values_.add_fixed(value);
    }
    if (keys_.bytes() + values_.bytes() >= batch_bytes) [[unlikely]]
      hand_over();
  }

  // For the SDK, at the end of an input batch.
  void finish() {
    if (keys_.rows() > 0) hand_over();
    report_counts();
  }

 private:
  // Small enough to be in the cache still when the next stage reads it.
  static constexpr size_t batch_bytes = size_t{256} << 10;

  [[gnu::noinline]] void hand_over() {
    using Builders = std::array<ColumnBuilder, 2>;
    auto owner = std::make_unique<Builders>(Builders{
        std::exchange(keys_, ColumnBuilder()), std::exchange(values_, ColumnBuilder(value_width<Value>))});
    const std::array columns{(*owner)[0].view(), (*owner)[1].view()};
    const rowmill_batch batch{.rows = columns[0].values,
                              .column_count = 2,
                              .columns = columns.data(),
                              .owner = owner.release(),
                              .release = detail::release<Builders>};
    host()->batch(host()->self, &batch);
  }

  ColumnBuilder keys_;
  ColumnBuilder values_{value_width<Value>};
};

}  // namespace rowmill
