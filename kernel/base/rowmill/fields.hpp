#pragma once

#include <string_view>
#include <tuple>

// Names the members of a struct that is packed, or is a job's key or value. In messages and stored records
// the names are the keys of a MessagePack map, so renaming a member changes the format.
#define ROWMILL_FIELDS(...)                                     \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }               \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace rowmill {

template <class T>
concept HasFields = requires { T::field_names; };

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

}  // namespace detail
}  // namespace rowmill
