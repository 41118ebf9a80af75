// What a shared library offers, read from its bytes without running any of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::loader {

enum class PluginKind : uint8_t { job = 1, format = 2, gateway = 3 };

std::string_view kind_name(PluginKind kind);

struct Label {
  uint32_t abi_version = 0;
  PluginKind kind = PluginKind::job;
  std::string name;
  std::string symbol;

  bool names(PluginKind its_kind, std::string_view its_name) const {
    return kind == its_kind && name == its_name;
  }
  // Why this rowmill cannot use it, or empty.
  std::string problem() const;
};

// At least one. Throws `invalid` if `library` is not a whole shared library with plugins in it.
std::vector<Label> read_labels(const std::filesystem::path& library);

}  // namespace rowmill::loader
