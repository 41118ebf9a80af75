#pragma once

#include <rowmill/values.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace rowmill::detail {

// Combines values that vary in size, for which the host's table has no room.
template <class Value>
class HeldTotals {
 public:
  template <class Combiner>
  void combine_with() {
    static_assert(!points_elsewhere<Value>(), "a Value with a combiner must own its bytes: use std::string");
    fold_ = [](Value& total, const Value& value) { Combiner{}(total, value); };
  }

  bool combines() const { return fold_ != nullptr; }
  bool is_full() const { return bytes_ >= max_bytes; }

  // `packed_size` is the value's. A total is taken to be no larger than what went into it.
  void add(std::string_view key, const Value& value, size_t packed_size) {
    bytes_ += sizeof(Value) + packed_size;
    if (const auto held = totals_.find(key); held != totals_.end()) return fold_(held->second, value);
    bytes_ += key.size() + entry_bytes;
    totals_.emplace(key, value);
  }

  // Calls `emit` with each key and its total, and forgets them.
  template <class Emit>
  void drain(const Emit& emit) {
    for (const auto& [key, total] : totals_) emit(key, total);
    totals_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr size_t max_bytes = size_t{8} << 20;
  static constexpr size_t entry_bytes = 80;

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void (*fold_)(Value&, const Value&) = nullptr;
  std::unordered_map<std::string, Value, Hash, std::equal_to<>> totals_;
  size_t bytes_ = 0;
};

}  // namespace rowmill::detail
