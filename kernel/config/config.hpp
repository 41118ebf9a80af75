#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

namespace rowmill {

// The daemon's settings. config/rowmill.toml describes each.
struct Config {
  std::filesystem::path data = "rowmill-data";
  size_t memtable_bytes = size_t{128} << 20;
  size_t region_bytes = size_t{1} << 30;
  size_t cores = 0;  // 0: all that this process may use

  // Throws `invalid`, naming the file and the line, at an unknown key or a bad value.
  static Config read(const std::filesystem::path& file);
};

// A number of bytes, such as "65536", "256M" or "2G".
std::optional<size_t> parse_size(std::string_view text);

// How many cores this process may run on.
size_t available_cores();

}  // namespace rowmill
