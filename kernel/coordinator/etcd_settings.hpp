#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace rowmill {

struct EtcdSettings {
  std::vector<std::string> endpoints;  // http://HOST:PORT or https://HOST:PORT
  std::string prefix = "rowmill/";     // of every key, so that clusters can share an etcd
  std::filesystem::path ca_file;       // empty: the system's
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;
  std::string user;
  std::filesystem::path password_file;
};

}  // namespace rowmill
