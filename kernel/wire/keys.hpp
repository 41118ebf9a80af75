// Who may talk to a node over TCP.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace rowmill::wire {

// Each may do what the one before it may.
enum class Role : uint8_t { read, write, admin };

// Of CURVE, in Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
};

// A key file: that of `keygen`, whose own pair is the nodes', or one of `grant`.
struct Keys {
  KeyPair own;
  std::string server_key;  // the nodes' public key

  static Keys read(const std::filesystem::path& file);
};

// The sender of a request.
struct Caller {
  Role role = Role::admin;
  bool is_remote = false;  // it came over TCP, and so its paths are not the daemon's
};

}  // namespace rowmill::wire
