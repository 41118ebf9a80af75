#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill {

struct GatewayConfig {
  std::string address;                          // HOST:PORT; empty: the gateway is off
  std::vector<std::string> allowed;             // networks, such as 10.0.0.0/8
  std::map<std::string, std::string> settings;  // for its plugin
};

// The daemon's settings. config/rowmill.toml describes each.
struct Config {
  std::filesystem::path data = "rowmill-data";
  size_t memtable_bytes = size_t{128} << 20;
  size_t region_bytes = size_t{1} << 30;
  size_t cores = 0;                               // 0: all that this process may use
  size_t job_bytes = 0;                           // 0: see memory_for_job
  std::map<std::string, GatewayConfig> gateways;  // by the name of the plugin

  // Throws `invalid`, naming the file and the line, at an unknown key or a bad value.
  static Config read(const std::filesystem::path& file);
  // Sets `key` as the flag --KEY does. Throws `invalid` at an unknown key or a bad value.
  void set(std::string_view key, std::string_view text);

  // For a job that starts now and has no bound of its own: job_bytes, or else a quarter of the memory of the
  // machine or the control group, but no more than half of what is free.
  size_t memory_for_job() const;
};

// How many cores this process may run on.
size_t available_cores();

}  // namespace rowmill
