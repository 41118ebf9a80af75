#pragma once

#include <rowmill/abi.h>
#include <rowmill/column.hpp>
#include <rowmill/combiners.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rowmill::detail {

// Combines, within one input batch, the values whose keys lie in a dictionary-coded column. Such bytes cannot
// change during the batch, so their address and size identify the key, and it needs no copy, hash or
// comparison. This is what makes a total per value of a column nearly as fast as reading the column.
template <class Value>
class DictionaryTotals {
 public:
  template <class Combiner>
  void combine_with() {
    is_sum_ = std::is_same_v<Combiner, Sum>;
    fold_ = [](Value& total, const Value& value) { Combiner{}(total, value); };
  }

  bool combines() const { return fold_ != nullptr; }

  // `value` combined with itself, so as to stand for `times` of it.
  Value repeated(const Value& value, uint32_t times) const {
    Value total = value;
    if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
      if (is_sum_ && !__builtin_mul_overflow(value, times, &total)) return total;
      total = value;
    }
    for (uint32_t bit = std::bit_floor(times) / 2; bit != 0; bit /= 2) {
      fold_(total, Value(total));
      if ((times & bit) != 0) fold_(total, value);
    }
    return total;
  }

  void start(const rowmill_batch& input) {
    if (fold_ == nullptr || sizeof(Value) > max_value_bytes) return;
    for (const ColumnView& column : std::span(input.columns, input.column_count)) {
      if (column.codes == nullptr || column.values == 0 || column.values > slot_count) continue;
      const std::string_view first = stored_value(column, 0);
      const std::string_view last = stored_value(column, column.values - 1);
      dictionaries_.push_back({address_of(first), address_of(last) + last.size()});
      slots_.resize(slot_count);
      active_slots_ = slots_.data();
    }
  }

  // Returns false if the caller must emit the value itself.
  [[gnu::always_inline]] bool absorb(std::string_view key, const Value& value) {
    if (active_slots_ == nullptr) return false;
    Slot& slot = active_slots_[address_of(key) % slot_count];
    if (slot.key.data() != key.data() || slot.key.size() != key.size()) [[unlikely]]
      return claim(slot, key.data(), key.size(), value);
    if constexpr (std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>) {
      if (is_sum_) [[likely]] {
        Sum{}(slot.total, value);
        return true;
      }
    }
    fold_(slot.total, Value(value));
    return true;
  }

  // Calls `emit` with each key and its total, at the end of the batch.
  template <class Emit>
  void drain(const Emit& emit) {
    for (Slot* slot : claimed_) {
      emit(slot->key, slot->total);
      slot->key = vacant;
    }
    claimed_.clear();
    dictionaries_.clear();
    active_slots_ = nullptr;
    strangers_ = 0;
  }

 private:
  static constexpr size_t slot_count = 8192;
  static constexpr size_t max_value_bytes = 128;
  // After so many keys from elsewhere, the job is taken to make its own.
  static constexpr size_t max_strangers = 256;
  // No job can have this view's address.
  static inline const std::string_view vacant = bytes_of(slot_count);

  struct Slot {
    std::string_view key = vacant;
    Value total{};
  };
  struct Extent {
    uintptr_t begin;
    uintptr_t end;
  };

  static uintptr_t address_of(std::string_view bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); }

  [[gnu::noinline]] bool claim(Slot& slot, const char* data, size_t size, Value value) {
    const std::string_view key(data, size);
    const auto holds_key = [&](Extent extent) {
      return address_of(key) >= extent.begin && address_of(key) + key.size() <= extent.end;
    };
    if (std::ranges::none_of(dictionaries_, holds_key)) {
      if (++strangers_ > max_strangers) active_slots_ = nullptr;
      return false;
    }
    if (slot.key.data() != vacant.data()) return false;
    slot = {key, value};
    claimed_.push_back(&slot);
    return true;
  }

  Slot* active_slots_ = nullptr;
  bool is_sum_ = false;
  void (*fold_)(Value&, const Value&) = nullptr;
  std::vector<Slot> slots_;
  std::vector<Slot*> claimed_;
  std::vector<Extent> dictionaries_;
  size_t strangers_ = 0;
};

}  // namespace rowmill::detail
