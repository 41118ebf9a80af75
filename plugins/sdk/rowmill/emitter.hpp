// Where map puts its keys and values.
#pragma once

#include <rowmill/column.hpp>
#include <rowmill/dictionary_totals.hpp>
#include <rowmill/plugin.hpp>
#include <rowmill/setup.hpp>
#include <rowmill/values.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill {

namespace detail {
template <class Job>
class JobAdapter;
}

// Counters and notes, for both map and reduce.
class Reporter {
 public:
  void count(Counter counter, int64_t amount = 1) { counts_[counter.index] += amount * weight_; }
  void skip() { count(skipped_records); }
  // A line in the job's summary.
  void note(std::string_view text) const { host_->note(host_->self, to_abi(text)); }

 protected:
  explicit Reporter(const detail::Declared& declared)
      : declared_(declared), counts_(declared.counters.size()) {}

  // The host of the call in progress.
  void report_to(const rowmill_host* host) { host_ = host; }
  const rowmill_host* host() const { return host_; }
  const detail::Declared& declared() const { return declared_; }

  // How many equal rows the call in progress stands for.
  uint32_t weight() const { return weight_; }
  void set_weight(uint32_t rows) { weight_ = rows; }

  void report_counts() {
    for (size_t index = 0; index < counts_.size(); ++index) {
      host_->count(host_->self, to_abi(declared_.counters[index]), std::exchange(counts_[index], 0));
    }
  }

 private:
  const rowmill_host* host_ = nullptr;
  const detail::Declared& declared_;
  std::vector<int64_t> counts_;
  uint32_t weight_ = 1;
};

template <JobValue Value>
class Emitter : public Reporter {
 public:
  explicit Emitter(const detail::Declared& declared) : Reporter(declared) {}

  // Copies both.
  [[gnu::always_inline]] void emit(std::string_view key, const Value& value) {
    emitted_ += weight();
    if constexpr (value_width<Value> != 0) {
      if (weight() != 1) [[unlikely]]
        return emit_weighted(key.data(), key.size(), value);
      if (totals_.absorb(key, value)) return;
    }
    append(key, value);
  }

 private:
  template <class Job>
  friend class detail::JobAdapter;

  // Small enough to be in the cache still when the next stage reads it.
  static constexpr size_t batch_bytes = size_t{256} << 10;

  void start(const rowmill_host* host, const rowmill_batch& input) {
    report_to(host);
    totals_.start(input);
  }

  void finish() {
    totals_.drain([this](std::string_view key, const Value& total) { append(key, total); });
    if (keys_.rows() > 0) hand_over();
    host()->count(host()->self, to_abi("MAP_OUTPUT_RECORDS"), std::exchange(emitted_, 0));
    report_counts();
  }

  [[gnu::noinline]] void emit_weighted(const char* key, size_t key_size, Value value) {
    append({key, key_size}, totals_.repeated(value, weight()));
  }

  [[gnu::always_inline]] void append(std::string_view key, const Value& value) {
    keys_.add(key);
    if constexpr (value_width<Value> == 0) {
      values_.add(value);
    } else {
      values_.add_fixed(value);
    }
    if (keys_.bytes() + values_.bytes() >= batch_bytes) [[unlikely]]
      hand_over();
  }

  [[gnu::noinline]] void hand_over() {
    using Builders = std::array<ColumnBuilder, 2>;
    auto owner = std::make_unique<Builders>(Builders{keys_.take(), values_.take()});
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
  detail::DictionaryTotals<Value> totals_;
  int64_t emitted_ = 0;
};

}  // namespace rowmill
