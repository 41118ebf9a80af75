// The ready combiners.
#pragma once

#include <rowmill/error.hpp>
#include <rowmill/values.hpp>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace rowmill {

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

// As a Value with the combiner Sum: a group's count, total, least and greatest.
struct Statistics {
  Statistics() = default;
  explicit Statistics(double value) : count(1), total{value}, least(value), greatest(value) {}

  Statistics& operator+=(const Statistics& other) {
    count += other.count;
    total += other.total;
    least = std::fmin(least, other.least);
    greatest = std::fmax(greatest, other.greatest);
    return *this;
  }

  double mean() const { return total.value() / static_cast<double>(count); }

  int64_t count = 0;
  PreciseTotal total;
  double least = NAN;
  double greatest = NAN;
  ROWMILL_FIELDS(count, total, least, greatest)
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

// Keeps one of the values, whichever.
struct Any {
  template <class T>
  void operator()(T& /*kept*/, const T& /*value*/) const {}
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
