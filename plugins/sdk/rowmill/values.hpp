// The values that travel from map to reduce. A string or Cells travels as its bytes, and a number or a struct
// of numbers as it lies in memory. Anything else travels as MessagePack, and needs <rowmill/structs.hpp>.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/cells.hpp>
#include <rowmill/keys.hpp>
#include <rowmill/value_traits.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rowmill {

// The Value of a job whose keys say it all.
struct Nothing {};

namespace detail {

template <class T>
concept PlainValue = is_plain_value<T>();

// structs.hpp defines it.
template <class T>
struct Packing {
  static_assert(sizeof(T) == 0,
                "this Value is not known to hold only numbers: name its members with ROWMILL_FIELDS and, if "
                "they are not all numbers, include <rowmill/structs.hpp>");
};

// The bytes of a value that is not plain, which may lie in `scratch`.
template <class T>
[[gnu::always_inline]] inline std::string_view encode_value(Lent<T> value, [[maybe_unused]] Buffer& scratch) {
  if constexpr (Text<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, Cells>) {
    return value.packed();
  } else {
    scratch.clear();
    Packing<T>::append(scratch, value);
    return scratch.view();
  }
}

template <class T>
[[gnu::always_inline]] inline T decode_value(rowmill_bytes bytes) {
  if constexpr (Text<T> || std::is_same_v<T, Cells>) {
    return T(view(bytes));
  } else if constexpr (PlainValue<T>) {
    return load<T>(bytes.data);
  } else {
    return Packing<T>::read(view(bytes));
  }
}

}  // namespace detail

// 0 where values vary in size.
template <class T>
inline constexpr uint32_t value_width = detail::PlainValue<T> ? sizeof(T) : 0;

// One key's values, at least one. They come by the job's Order, if it has one, and then in the order of the
// input; with a combiner, each is the total of some part of the input. They need not fit in memory, can be
// gone through any number of times, and are valid during one reduce call.
template <class T>
class Values {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const rowmill_bytes* at, rowmill_pulse* pulse) : at_(at), pulse_(pulse) {}
    T operator*() const { return detail::decode_value<T>(*at_); }
    Iterator& operator++() {
      pulse_->value = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(++at_));
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const rowmill_bytes* at_ = nullptr;
    rowmill_pulse* pulse_ = nullptr;
  };

  Values(std::span<const rowmill_bytes> values, rowmill_pulse* pulse) : values_(values), pulse_(pulse) {}

  Iterator begin() const { return {values_.data(), pulse_}; }
  Iterator end() const { return {values_.data() + values_.size(), pulse_}; }
  size_t size() const { return values_.size(); }
  T operator[](size_t index) const {
    pulse_->value = static_cast<uint32_t>(index);
    return detail::decode_value<T>(values_[index]);
  }

 private:
  std::span<const rowmill_bytes> values_;
  rowmill_pulse* pulse_;
};

}  // namespace rowmill
