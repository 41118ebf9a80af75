// What the compiler can tell of a job's Value.
#pragma once

#include <rowmill/cells.hpp>
#include <rowmill/fields.hpp>

#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rowmill::detail {

template <class T>
constexpr bool is_plain_value();

template <class Tuple>
inline constexpr bool are_plain_values = false;
template <class... Members>
inline constexpr bool are_plain_values<std::tuple<Members&...>> = (0 + ... + !is_plain_value<Members>()) == 0;

// It can initialise only a member that is not plain.
struct Stranger {
  template <class T>
    requires(!is_plain_value<T>())
  operator T() const;
};

// Each {} passes over one member. Those past the twelfth cannot be vouched for.
template <class T, class S = Stranger>
concept MayHaveStrangeMember =
    requires { T{S()}; } || requires { T{{}, S()}; } || requires { T{{}, {}, S()}; } ||
    requires { T{{}, {}, {}, S()}; } || requires { T{{}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, S()}; } || requires { T{{}, {}, {}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, S()}; } ||
    requires { T{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}; };

// Whether it is known to hold nothing but numbers, so that a copy of its bytes is a copy of all of it.
template <class T>
constexpr bool is_plain_value() {
  if constexpr (!std::is_trivially_copyable_v<T> || !std::is_default_constructible_v<T>) {
    return false;
  } else if constexpr (std::is_array_v<T>) {
    return is_plain_value<std::remove_all_extents_t<T>>();
  } else if constexpr (HasFields<T>) {
    return are_plain_values<decltype(std::declval<T&>().fields())>;
  } else if constexpr (is_instance<T, std::optional>) {
    return is_plain_value<typename T::value_type>();
  } else if constexpr (std::is_aggregate_v<T>) {
    return !MayHaveStrangeMember<T>;
  } else {
    return std::is_arithmetic_v<T> || std::is_enum_v<T>;
  }
}

template <class T>
constexpr bool points_elsewhere();

template <class T>
inline constexpr bool argument_points_elsewhere = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool argument_points_elsewhere<Template<Arguments...>> =
    (0 + ... + points_elsewhere<std::remove_cvref_t<Arguments>>()) > 0;

// Whether a copy of a value that can be packed would still point at the original's memory.
template <class T>
constexpr bool points_elsewhere() {
  if constexpr (std::is_same_v<T, std::string_view> || std::is_same_v<T, Cells> || std::is_pointer_v<T>) {
    return true;
  } else if constexpr (HasFields<T>) {
    return argument_points_elsewhere<decltype(std::declval<T&>().fields())>;
  } else if constexpr (requires { typename T::value_type; }) {
    return points_elsewhere<typename T::value_type>();
  } else {
    return argument_points_elsewhere<T>;
  }
}

}  // namespace rowmill::detail
