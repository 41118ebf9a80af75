// Where map puts its keys and values.
#pragma once

#include <rowmill/column.hpp>
#include <rowmill/context.hpp>
#include <rowmill/dictionary_totals.hpp>
#include <rowmill/held_totals.hpp>
#include <rowmill/keys.hpp>
#include <rowmill/values.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace rowmill {

namespace detail {
template <class Job>
class JobAdapter;
}

// Its arguments are the job's own three types. Order, a second key, sorts the values of one Key.
template <class Value, class Key = std::string_view, class Order = void>
class Emitter : public Context {
 public:
  explicit Emitter(detail::Declared& declared) : Context(declared) {}

  // Copies both.
  [[gnu::always_inline]] void emit(detail::Lent<Key> key, detail::Lent<Value> value)
    requires std::is_void_v<Order>
  {
    emitted_ += weight();
    if constexpr (detail::Text<Key>) {
      if (!partition_) [[likely]] {
        if constexpr (is_plain) {
          if (weight() == 1 && totals_.absorb(key, value)) return;
        }
        return pass_on(key, value);
      }
    }
    start_key(key, true);
    pass_on(key_.view(), value);
  }

  template <std::same_as<Order> SecondKey = Order>
  void emit(detail::Lent<Key> key, detail::Lent<SecondKey> order, detail::Lent<Value> value) {
    emitted_ += weight();
    start_key(key, false);
    const auto group_size = static_cast<uint32_t>(key_.size());
    detail::append_key(key_, order, false);
    key_.append_value(group_size);
    pass_on(key_.view(), value);
  }

 private:
  template <class Job>
  friend class detail::JobAdapter;

  static constexpr bool is_plain = value_width<Value> != 0;
  // Small enough to be in the cache still when the next stage reads it.
  static constexpr size_t batch_bytes = size_t{256} << 10;
  static constexpr size_t max_record_bytes = size_t{1} << 30;

  void start_batch(const rowmill_batch& input) {
    if constexpr (is_plain) totals_.start(input);
  }

  // At the end of each call from the host, and of the task.
  void finish(bool ends_task) {
    if (is_plain || ends_task) drain();
    if (keys_.rows() > 0) hand_over();
    report_count("MAP_OUTPUT_RECORDS", emitted_);
    if (!is_plain && totals_.combines()) report_count("COMBINE_INPUT_RECORDS", emitted_);
    emitted_ = 0;
    report_counts();
  }

  void drain() {
    int64_t drained = 0;
    totals_.drain([&](std::string_view key, const Value& total) {
      append(key, total);
      ++drained;
    });
    if (!is_plain && drained > 0) report_count("COMBINE_OUTPUT_RECORDS", drained);
  }

  void start_key(detail::Lent<Key> key, bool ends) {
    key_.clear();
    if (partition_) {
      const int64_t reducer = partition_(key);
      if (reducer < 0 || reducer >= declared().reducers) {
        throw Error(ErrorCode::invalid, "partition gave " + std::to_string(reducer) +
                                            ", and the reducers are 0 to " +
                                            std::to_string(declared().reducers - 1));
      }
      key_.append_value(__builtin_bswap16(static_cast<uint16_t>(reducer)));
    }
    detail::append_key(key_, key, ends);
  }

  [[gnu::always_inline]] void pass_on(std::string_view key, detail::Lent<Value> value) {
    if constexpr (is_plain) {
      if (weight() != 1) [[unlikely]]
        return append_weighted(key.data(), key.size(), value);
    } else if constexpr (!detail::points_elsewhere<Value>()) {
      if (totals_.combines()) return hold(key, value);
    }
    append(key, value);
  }

  [[gnu::noinline]] void append_weighted(const char* key, size_t key_size, Value value) {
    append({key, key_size}, totals_.repeated(value, weight()));
  }

  void hold(std::string_view key, detail::Lent<Value> value) {
    totals_.add(key, Value(value), detail::encode_value<Value>(value, value_).size());
    if (totals_.is_full()) drain();
  }

  [[gnu::always_inline]] void append(std::string_view key, detail::Lent<Value> value) {
    keys_.add(key);
    if constexpr (is_plain) {
      values_.add_fixed(value);
    } else {
      values_.add(detail::encode_value<Value>(value, value_));
    }
    if (keys_.bytes() + values_.bytes() >= batch_bytes) [[unlikely]]
      hand_over();
  }

  [[gnu::noinline]] void hand_over() {
    if (keys_.bytes() + values_.bytes() > max_record_bytes)
      throw Error(ErrorCode::invalid, "a key and its value are over the limit of 1 GiB");
    using Builders = std::array<ColumnBuilder, 2>;
    auto owner = std::make_unique<Builders>(Builders{keys_.take(), values_.take()});
    const std::array columns{(*owner)[0].view(), (*owner)[1].view()};
    const rowmill_batch batch{.rows = columns[0].values,
                              .column_count = 2,
                              .columns = columns.data(),
                              .owner = owner.release(),
                              .release = detail::release<Builders>};
    detail::heed(host()->batch(host()->self, &batch));
  }

  ColumnBuilder keys_;
  ColumnBuilder values_{value_width<Value>};
  std::conditional_t<is_plain, detail::DictionaryTotals<Value>, detail::HeldTotals<Value>> totals_;
  std::function<int64_t(detail::Lent<Key>)> partition_;
  Buffer key_;
  Buffer value_;
  int64_t emitted_ = 0;
};

}  // namespace rowmill
