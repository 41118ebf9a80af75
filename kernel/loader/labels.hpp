// What a shared library offers, read from its bytes without running any of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::loader {

enum class PluginKind : uint8_t { job = 1, format = 2 };

std::string_view kind_name(PluginKind kind);

struct Label {
  uint32_t abi_version = 0;
  PluginKind kind = PluginKind::job;
  std::string name;
  std::string symbol;
};

// At least one. Throws `invalid` if `library` is not a whole shared library with plugins in it.
std::vector<Label> read_labels(std::string_view library);

}  // namespace rowmill::loader
