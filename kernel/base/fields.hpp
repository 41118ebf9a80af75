#pragma once

#include <string_view>
#include <tuple>

// Names the members that pack.hpp writes and reads. The names are the keys of the MessagePack map, so
// renaming a member changes the format.
#define ROWMILL_FIELDS(...)                                     \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }               \
  auto fields() const { return std::tie(__VA_ARGS__); }
