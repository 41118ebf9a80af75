#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::client {

// A store that is reached over TCP.
struct Remote {
  std::vector<std::string> addresses;  // tcp://HOST:PORT; one node of a cluster tells of the others
  std::filesystem::path keys;          // a file of `rowmill keygen` or `rowmill grant`
};

// Throws `invalid` unless it is tcp://HOST:PORT.
void check_address(std::string_view address);

}  // namespace rowmill::client
