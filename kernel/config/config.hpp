#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/coordinator/etcd_settings.hpp"

namespace rowmill {

struct GatewayConfig {
  std::string address;                          // HOST:PORT; empty: the gateway is off
  std::vector<std::string> allowed;             // networks, such as 10.0.0.0/8
  std::map<std::string, std::string> settings;  // for its plugin
};

// How the daemon takes part in a network.
struct NetworkConfig {
  std::string listen;     // tcp://HOST:PORT, for clients; empty: no TCP
  std::string advertise;  // the host by which others reach this node; empty: that of `listen`
  std::filesystem::path keys;
  std::vector<std::filesystem::path> shared_paths;  // which mean the same to clients and to every node
  EtcdSettings etcd;                                // with no endpoint, the store is one machine's
  uint16_t peer_port = 0;                           // for other nodes; 0: any
  uint16_t first_worker_port = 0;                   // for other nodes' workers; 0: any
  uint16_t last_worker_port = 0;
  std::chrono::seconds rebuild_after{15};  // that a node may be away before its copies are made elsewhere

  // The host of `listen` as it is bound, and as others reach it.
  std::string bound_host() const;
  std::string advertised_host() const;
  // tcp://HOST:PORT, as others reach it. It is the node's name.
  std::string address() const;
};

// The daemon's settings. config/rowmill.toml describes each.
struct Config {
  std::filesystem::path data = "rowmill-data";
  size_t memtable_bytes = size_t{128} << 20;
  size_t region_bytes = size_t{1} << 30;
  size_t cores = 0;                               // 0: all that this process may use
  size_t job_bytes = 0;                           // 0: see memory_for_job
  std::map<std::string, GatewayConfig> gateways;  // by the name of the plugin

  NetworkConfig network;

  // Throws `invalid`, naming the file and the line, at an unknown key or a bad value.
  static Config read(const std::filesystem::path& file);
  // Sets `key` as the flag --KEY does. Throws `invalid` at an unknown key or a bad value.
  void set(std::string_view key, std::string_view text);
  // Call it once all is set. Fills in what follows from the rest, and throws `invalid` at settings that do
  // not go together.
  void complete();

  // For a job that starts now and has no bound of its own: job_bytes, or else a quarter of the memory of the
  // machine or the control group, but no more than half of what is free.
  size_t memory_for_job() const;
};

// How many cores this process may run on.
size_t available_cores();

}  // namespace rowmill
