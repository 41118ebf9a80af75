// The values that travel from map to reduce, and the ready combiners.
#pragma once

#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

#include <cmath>
#include <cstddef>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

namespace rowmill {

// Bytes, or a number or struct of numbers that is copied as it lies in memory.
template <class T>
concept JobValue =
    std::is_same_v<T, std::string_view> ||
    (std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T> && !std::is_pointer_v<T>);

// 0 where values vary in size.
template <JobValue T>
inline constexpr uint32_t value_width = std::is_same_v<T, std::string_view> ? 0 : sizeof(T);

// One key's values, at least one. Without a combiner they come in the order of the input; with one, each is
// the total of some part of the input. Valid during one reduce call.
template <JobValue T>
class Values {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const rowmill_bytes* at) : at_(at) {}
    T operator*() const {
      if constexpr (value_width<T> == 0)
        return view(*at_);
      else
        return load<T>(at_->data);
    }
    Iterator& operator++() {
      ++at_;
      return *this;
    }
    void operator++(int) { ++at_; }
    bool operator==(const Iterator&) const = default;

   private:
    const rowmill_bytes* at_ = nullptr;
  };

  explicit Values(std::span<const rowmill_bytes> values) : values_(values) {}

  // Go through them once.
  Iterator begin() const { return Iterator(values_.data()); }
  Iterator end() const { return Iterator(values_.data() + values_.size()); }

 private:
  std::span<const rowmill_bytes> values_;
};

// A sum of doubles with twice their precision. Plain doubles give last digits that depend on the order of the
// additions, which varies from run to run; this is exact for amounts of like size, such as money.
struct PreciseTotal {
  double rounded = 0;
  double remainder = 0;

  PreciseTotal& operator+=(const PreciseTotal& other) {
    const double next = rounded + other.rounded;
    const double taken = next - rounded;
    remainder += (rounded - (next - taken)) + (other.rounded - taken) + other.remainder;
    rounded = next;
    return *this;
  }

  double value() const { return std::isfinite(rounded) ? rounded + remainder : rounded; }
};

// A combiner folds a value into a total. It must be associative and commutative, for it runs on any subsets
// of a key's values, or not at all.

// Fails the job rather than let an integer wrap.
struct Sum {
  template <class T>
  [[gnu::always_inline]] void operator()(T& total, const T& value) const {
    if constexpr (std::is_integral_v<T>) {
      if (__builtin_add_overflow(total, value, &total)) [[unlikely]]
        overflow();
    } else {
      total += value;
    }
  }

 private:
  [[noreturn, gnu::noinline]] static void overflow() {
    throw Error(ErrorCode::failed, "a sum is too large for its type");
  }
};

struct Min {
  template <class T>
  void operator()(T& least, const T& value) const {
    if (value < least) least = value;
  }
};

struct Max {
  template <class T>
  void operator()(T& greatest, const T& value) const {
    if (greatest < value) greatest = value;
  }
};

template <class Combiner, class T>
T combine(Values<T> values) {
  auto next = values.begin();
  T total = *next;
  while (++next != values.end()) Combiner{}(total, *next);
  return total;
}

template <class T>
T sum(Values<T> values) {
  return combine<Sum>(values);
}

}  // namespace rowmill
